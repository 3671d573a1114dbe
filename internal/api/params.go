package api

import (
	"encoding"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/poolweb/poolweb/internal/pool"
)

// Param is a field of an endpoint's input that travels in the URL.
type Param struct {
	Name   string
	InPath bool
	Field  reflect.StructField
}

// Params lists the fields of the struct in that travel in the URL: those of
// the path and, with query, all the others.
func Params(in reflect.Type, query bool) []Param {
	var params []Param
	for _, field := range reflect.VisibleFields(in) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if inPath := field.Tag.Get("path"); inPath != "" {
			params = append(params, Param{inPath, true, field})
		} else if query && name != "" && name != "-" {
			params = append(params, Param{name, false, field})
		}
	}
	return params
}

// values writes the parameter's field of the struct in; nothing if it is zero.
func (p Param) values(in reflect.Value) []string {
	v := in.FieldByIndex(p.Field.Index)
	if v.IsZero() {
		return nil
	}
	if v.Kind() != reflect.Slice {
		return []string{format(v)}
	}
	out := make([]string, v.Len())
	for i := range out {
		out[i] = format(v.Index(i))
	}
	return out
}

func format(v reflect.Value) string {
	value := reflect.Indirect(v).Interface()
	if m, ok := value.(encoding.TextMarshaler); ok {
		text, _ := m.MarshalText() // keys, times and durations always can
		return string(text)
	}
	return fmt.Sprint(value)
}

// Set reads texts into the parameter's field of the struct in.
func (p Param) Set(in reflect.Value, texts []string) error {
	v := in.FieldByIndex(p.Field.Index)
	for _, text := range texts {
		target := v
		if v.Kind() == reflect.Slice {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			target = v.Index(v.Len() - 1)
		}
		if err := p.parse(target, text); err != nil {
			return err
		}
	}
	return nil
}

func (p Param) parse(v reflect.Value, text string) error {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	var want string
	switch target := v.Addr().Interface().(type) {
	case *pool.Key:
		return target.UnmarshalText([]byte(text))
	case *Duration:
		d, err := pool.ParseDuration(p.Name, text)
		*target = Duration(d)
		return err
	case encoding.TextUnmarshaler:
		if target.UnmarshalText([]byte(text)) != nil {
			want = "a time such as 2027-01-31T09:00:00Z"
		}
	default:
		want = parseBasic(v, text)
	}
	if want != "" {
		return pool.Invalid(pool.BadValue, pool.Args{Field: p.Name, Value: text, Want: want})
	}
	return nil
}

// parseBasic returns what text should have been, or nothing if it was read.
func parseBasic(v reflect.Value, text string) (want string) {
	switch {
	case v.CanInt():
		n, err := strconv.ParseInt(text, 10, v.Type().Bits())
		if err != nil {
			return "a whole number"
		}
		v.SetInt(n)
	case v.CanFloat():
		n, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return "a number"
		}
		v.SetFloat(n)
	case v.Kind() == reflect.Bool:
		b, err := strconv.ParseBool(text)
		if err != nil {
			return "true or false"
		}
		v.SetBool(b)
	default:
		v.SetString(text)
	}
	return ""
}
