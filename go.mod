module github.com/schedtax/schedtax

go 1.26.0
