# In the root of the repository:
#   CGO_ENABLED=0 go build -o deploy/schedtax ./cmd/schedtax && docker build -t schedtax deploy
FROM scratch
COPY schedtax /schedtax
ENTRYPOINT ["/schedtax"]
