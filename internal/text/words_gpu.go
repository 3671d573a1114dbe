package text

var gpuWords = []entry{}
