package text

var setupWords = []entry{}
