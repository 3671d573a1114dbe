package web

import (
	"slices"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
)

// series is one scrape. It builds the families itself, since a registry would
// spend most of a large scrape on checking and sorting them.
type series struct {
	families []*dto.MetricFamily
	// The series of one GPU come one after another, and share their labels.
	names, values []string
	pairs         []*dto.LabelPair
}

// sample adds one series of a family, given the values of its labels.
type sample func(value float64, labels ...string)

func (m *series) family(kind dto.MetricType, name, help string, labels []string) sample {
	family := &dto.MetricFamily{Name: new("poolweb_" + name), Help: &help, Type: &kind}
	m.families = append(m.families, family)
	return func(value float64, values ...string) {
		metric := &dto.Metric{Label: m.labels(labels, values)}
		if kind == dto.MetricType_COUNTER {
			metric.Counter = &dto.Counter{Value: &value}
		} else {
			metric.Gauge = &dto.Gauge{Value: &value}
		}
		family.Metric = append(family.Metric, metric)
	}
}

func (m *series) gauge(name, help string, labels ...string) sample {
	return m.family(dto.MetricType_GAUGE, name, help, labels)
}

func (m *series) labels(names, values []string) []*dto.LabelPair {
	if !slices.Equal(m.values, values) || !slices.Equal(m.names, names) {
		m.names, m.values, m.pairs = names, append(m.values[:0], values...), make([]*dto.LabelPair, len(names))
		for i := range names {
			m.pairs[i] = &dto.LabelPair{Name: &names[i], Value: new(strings.ToValidUTF8(values[i], "?"))}
		}
		slices.SortFunc(m.pairs, func(a, b *dto.LabelPair) int { return strings.Compare(*a.Name, *b.Name) })
	}
	return m.pairs
}

// known leaves out the families that have no series.
func (m *series) known() []*dto.MetricFamily {
	return slices.DeleteFunc(m.families, func(f *dto.MetricFamily) bool { return len(f.Metric) == 0 })
}

func (add sample) time(t time.Time, labels ...string) {
	if !t.IsZero() {
		add(float64(t.UnixMilli())/1000, labels...)
	}
}

func (add sample) flag(set bool, labels ...string) {
	value := 0.0
	if set {
		value = 1
	}
	add(value, labels...)
}
