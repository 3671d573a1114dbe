package pool

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Subpool is a quota within the pool. Step, Min and Max count GPUs.
type Subpool struct {
	Name        SubpoolName `json:"name"`
	Description string      `json:"description,omitzero"`
	Types       []JobType   `json:"types"`
	GPUType     string      `json:"gpu_type,omitzero"`
	Step        int         `json:"step"`
	Min         int         `json:"min"`
	Max         int         `json:"max"`
	// Bound subpools run only on their Nodes, where nobody else runs.
	Bound bool      `json:"bound,omitzero"`
	Nodes []NodeRef `json:"nodes,omitempty"` // sorted; their GPUs add up to Min
}

// Allows reports whether the subpool takes work of that type.
func (s *Subpool) Allows(t JobType) bool { return slices.Contains(s.Types, t) }

// GPUTypeIn is the GPU type of the slots that the subpool runs on. One made
// before any slot had a gpu_type stays with the first slot's.
func (s *Subpool) GPUTypeIn(cfg *Config) string {
	if s.GPUType != "" {
		return s.GPUType
	}
	var first SlotName
	for name, slot := range cfg.Slots {
		if slot.GPUType == "" {
			return ""
		}
		if first == "" || name < first {
			first = name
		}
	}
	return cfg.Slots[first].GPUType
}

// NodeRef names a node by position, so that it survives a rollover to other hosts.
type NodeRef struct {
	Slot SlotName `json:"slot"`
	Lane int      `json:"lane"`
}

// Compare orders nodes by slot, then lane.
func (n NodeRef) Compare(o NodeRef) int {
	return cmp.Or(cmp.Compare(n.Slot, o.Slot), cmp.Compare(n.Lane, o.Lane))
}

// String is the form SLOT:LANE.
func (n NodeRef) String() string { return string(n.Slot) + ":" + strconv.Itoa(n.Lane) }

// ParseNodeRef reads SLOT:LANE, of a node that the config has.
func ParseNodeRef(cfg *Config, text string) (NodeRef, error) {
	slot, digits, _ := strings.Cut(strings.TrimSpace(text), ":")
	lane, err := strconv.Atoi(digits)
	if err != nil || lane < 0 || lane >= cfg.Slots[SlotName(slot)].Nodes {
		return NodeRef{}, Invalid(UnknownNode, Args{Field: "nodes", Node: text})
	}
	return NodeRef{SlotName(slot), lane}, nil
}

// Group names the node's group by its first node.
func (n NodeRef) Group(cfg *Config) NodeRef {
	return NodeRef{n.Slot, n.Lane - n.Lane%max(cfg.Slots[n.Slot].NodeGroup, 1)}
}

// Join lists names for a message.
func Join[T ~string](names []T) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = string(name)
	}
	return strings.Join(parts, ", ")
}
