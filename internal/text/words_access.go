package text

var accessWords = []entry{}
