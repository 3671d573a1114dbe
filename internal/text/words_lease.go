package text

var leaseWords = []entry{}
