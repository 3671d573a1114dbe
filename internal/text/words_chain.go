package text

var chainWords = []entry{}
