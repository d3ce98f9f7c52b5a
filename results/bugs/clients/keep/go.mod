module example.com/bugs/keep

go 1.26.0
