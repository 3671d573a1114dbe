package text

var ledgerWords = []entry{}
