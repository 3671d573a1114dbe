package text

var agentWords = []entry{}
