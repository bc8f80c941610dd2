module github.com/schedtax/schedtax/examples

go 1.26.0

replace github.com/schedtax/schedtax => ../
