// Package pool holds the domain types and the pure rules over them. It does no
// I/O and reads no clock, so every rule can be replayed from its inputs.
package pool

import (
	"cmp"
	"strconv"
	"strings"
)

// Names of the things that the pool keeps apart.
type (
	SlotName    string
	RequestID   string
	Owner       string
	SubpoolName string
	RuntimeID   string
	JobID       string
	StepID      string // within its job: "3", not "811.3"
	UUID        string // a GPU's, with the "GPU-" prefix
	Token       string // random; ties a job to the intent that submitted it
)

// MaxNameLength bounds ids, owners, and slot and subpool names.
const MaxNameLength = 64

// CheckName refuses a name that is not [A-Za-z0-9][A-Za-z0-9._-]{0,63}.
func CheckName[T ~string](field string, name T) error {
	if name == "" {
		return Invalid(FieldMissing, Args{Field: field})
	}
	ok := len(name) <= MaxNameLength
	for i, c := range name {
		alnum := c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
		ok = ok && (alnum || i > 0 && strings.ContainsRune("._-", c))
	}
	if !ok {
		return Invalid(BadName, Args{Field: field, Value: string(name)})
	}
	return nil
}

// Key names one request: an id, or one element of an array, written ID[7].
// Where an operation takes a whole array, the bare id stands for it.
type Key struct {
	ID      RequestID
	Element bool
	Index   int
}

// ElementKey names one element of the array id.
func ElementKey(id RequestID, index int) Key { return Key{ID: id, Element: true, Index: index} }

// ParseKey reads ID or ID[7].
func ParseKey(s string) (Key, error) {
	id, rest, element := strings.Cut(s, "[")
	key := Key{ID: RequestID(id), Element: element}
	if element {
		digits, closed := strings.CutSuffix(rest, "]")
		n, err := strconv.ParseUint(digits, 10, 31)
		if !closed || err != nil {
			return Key{}, Invalid(BadName, Args{Field: "id", Value: s})
		}
		key.Index = int(n)
	}
	return key, CheckName("id", key.ID)
}

func (k Key) String() string {
	if !k.Element {
		return string(k.ID)
	}
	return string(k.ID) + "[" + strconv.Itoa(k.Index) + "]"
}

// IsZero reports whether k names nothing.
func (k Key) IsZero() bool { return k.ID == "" }

// Compare orders keys by id, then by index.
func (k Key) Compare(o Key) int {
	return cmp.Or(cmp.Compare(k.ID, o.ID), cmp.Compare(k.Index, o.Index))
}

// MarshalText writes the form that ParseKey reads.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads ID or ID[7]; empty text is the zero key.
func (k *Key) UnmarshalText(text []byte) (err error) {
	*k = Key{}
	if len(text) > 0 {
		*k, err = ParseKey(string(text))
	}
	return err
}
