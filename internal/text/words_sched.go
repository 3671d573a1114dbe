package text

var schedWords = []entry{}
