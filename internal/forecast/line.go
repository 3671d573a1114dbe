package forecast

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/poolweb/poolweb/internal/pool"
)

// line is one command: a verb, plain words, and name=value settings. It keeps
// the first thing wrong, so that a command reads as a list of its settings.
type line struct {
	verb     string
	words    []string
	settings map[string]string
	known    []string
	wrong    error
}

// fold makes the spellings of one word equal.
func fold(word string) string { return strings.ReplaceAll(strings.ToLower(word), "_", "-") }

// parseLine gives a line without a verb for a blank one or a comment.
func parseLine(text string) *line {
	text, _, _ = strings.Cut(text, "#")
	for _, mark := range []string{"=", ","} {
		parts := strings.Split(text, mark)
		for i := range parts {
			parts[i] = strings.TrimFunc(parts[i], blank)
		}
		text = strings.Join(parts, mark)
	}
	l := &line{settings: map[string]string{}}
	for i, word := range strings.FieldsFunc(text, blank) {
		name, value, setting := strings.Cut(word, "=")
		switch _, twice := l.settings[fold(name)]; {
		case i == 0:
			l.verb = fold(word)
		case !setting:
			l.words = append(l.words, word)
		case twice:
			l.refuse(pool.Invalid(pool.SimTwice, pool.Args{Field: name, Value: name}))
		case value == "":
			l.refuse(pool.Invalid(pool.BadValue, pool.Args{Field: name, Want: name + "=VALUE"}))
		default:
			l.settings[fold(name)] = strings.Trim(value, `"'`)
		}
	}
	return l
}

// blank includes the invisible characters that come with pasted text.
func blank(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

func (l *line) refuse(err error) {
	if l.wrong == nil {
		l.wrong = err
	}
}

// err puts an unknown setting first: a misspelt one explains a missing one.
func (l *line) err() error {
	for name := range l.settings {
		if !slices.Contains(l.known, name) {
			return l.unknownSetting()
		}
	}
	return l.wrong
}

func (l *line) unknownSetting() error {
	names := slices.Sorted(maps.Keys(l.settings))
	name := names[slices.IndexFunc(names, func(name string) bool { return !slices.Contains(l.known, name) })]
	if len(l.known) == 0 {
		return l.misused()
	}
	return unknownWord(name, l.known)
}

func unknownWord(word string, known []string) error {
	nearest := slices.MinFunc(known, func(a, b string) int {
		return levenshtein.ComputeDistance(word, a) - levenshtein.ComputeDistance(word, b)
	})
	return pool.Invalid(pool.SimUnknownWord, pool.Args{Field: word, Value: word, Want: nearest})
}

func (l *line) misused() error {
	at := slices.IndexFunc(Commands, func(c Command) bool { return c.verb() == l.verb })
	return pool.Invalid(pool.SimUsage, pool.Args{Value: l.verb, Want: Commands[at].Usage})
}

// name takes the first word, which must be a valid name.
func (l *line) name() string {
	if len(l.words) == 0 {
		l.refuse(l.misused())
		return ""
	}
	name := l.words[0]
	l.words = l.words[1:]
	l.refuse(pool.CheckName("name", name))
	return name
}

// flag takes one word, if it is there.
func (l *line) flag(word string) bool {
	before := len(l.words)
	l.words = slices.DeleteFunc(l.words, func(w string) bool { return fold(w) == word })
	return len(l.words) < before
}

// done is err, for a command that has taken all the words it knows.
func (l *line) done() error {
	if len(l.words) > 0 {
		l.refuse(l.misused())
	}
	return l.err()
}

func (l *line) text(name, fallback string) string {
	l.known = append(l.known, name)
	if value, set := l.settings[name]; set {
		return value
	}
	return fallback
}

func (l *line) list(name string) []string {
	return strings.FieldsFunc(l.text(name, ""), func(r rune) bool { return r == ',' })
}

func (l *line) number(name string, fallback, least, most int) int {
	text := l.text(name, "")
	if text == "" {
		return fallback
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		l.refuse(pool.Invalid(pool.OutOfRange, pool.Args{Field: name, Value: text, Count: least, Limit: most}))
		return least
	}
	return n
}

func (l *line) duration(name string, fallback time.Duration) time.Duration {
	text := l.text(name, "")
	if text == "" {
		return fallback
	}
	d, err := pool.ParseDuration(name, text)
	l.refuse(err)
	return d
}

func (l *line) megabytes(name string) int {
	text := l.text(name, "")
	if text == "" {
		return 0
	}
	mb, err := pool.ParseMB(name, text)
	l.refuse(err)
	return mb
}

// need refuses the line unless it has each of the settings.
func (l *line) need(names ...string) {
	for _, name := range names {
		if _, set := l.settings[name]; !set {
			l.refuse(l.misused())
		}
	}
}

func convert[T ~string](words []string) []T {
	out := make([]T, len(words))
	for i, word := range words {
		out[i] = T(word)
	}
	return out
}
