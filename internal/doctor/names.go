package doctor

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/poolweb/poolweb/internal/pool"
)

var (
	hardwareWord = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\d+x)?((gb|gh|[abhpv])[1-9]00|[al][1-4]0[sg]?|[lt]4|a[456]000|rtx\d*|mi\d{3}[ax]?|nvidia|[dh]gx|hopper|ampere|blackwell)s?(x\d+)?$`)
	})
	countWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d+x?(gpus?|nodes?)|gpus?x?\d+|\d+x\d+)$`) })
	// A last word that only tells slots apart: a, 2, 32a, slot1.
	suffixWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(slot)?([a-z]|\d{1,2}|\d{2,}[a-z])$`) })
)

// A job's name is public, and should state its purpose, not the pool's layout.
func (e *exam) checkJobNames() {
	for _, name := range e.slots() {
		slot := e.config.Slots[name]
		if code, word := nameFault(name, slot); code != "" {
			e.add(Warn, code, pool.Args{Slot: name, Value: slot.JobName, Want: word})
		}
	}
}

func nameFault(name pool.SlotName, slot pool.SlotConfig) (pool.Code, string) {
	words := strings.FieldsFunc(strings.ToLower(slot.JobName), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i, word := range words {
		_, notNumber := strconv.Atoi(word)
		switch {
		case hardwareWord().MatchString(word), word == strings.ToLower(slot.GPUType):
			return pool.NameHasHardware, word
		case countWord().MatchString(word), word == strconv.Itoa(slot.GPUs()),
			notNumber == nil && i+1 < len(words) && countWord().MatchString(word+words[i+1]):
			return pool.NameHasCount, word
		}
	}
	if n := len(words); n > 1 {
		// A size such as 70b names a model, unless the slot's own name ends with it.
		last := words[n-1]
		modelSize := len(last) > 1 && strings.ContainsAny(last[len(last)-1:], "bm") && !strings.HasSuffix(strings.ToLower(string(name)), last)
		if suffixWord().MatchString(last) && !modelSize {
			return pool.NameHasSuffix, last
		}
	}
	if strings.HasSuffix(strings.Join(words, "-"), "-"+strings.ToLower(string(name))) {
		return pool.NameHasSuffix, string(name)
	}
	return "", ""
}
