package pool

import "strings"

// ParseDependency reads ID[:ok|:failed|:any]; ok is the default.
func ParseDependency(text string) (Dependency, error) {
	on, when, conditional := strings.Cut(strings.TrimSpace(text), ":")
	if !conditional {
		when = string(AfterOK)
	}
	key, err := ParseKey(on)
	if err != nil {
		return Dependency{}, Invalid(BadName, Args{Field: "after", Value: on})
	}
	d := Dependency{On: key, When: Condition(strings.ToLower(when))}
	return d, checkChoice("after", d.When, AfterOK, AfterFailed, AfterAny)
}

// Judge says why d is not met by requests in these states, or nothing if it is.
// AfterFailed is met by any end other than done.
func (d Dependency) Judge(states ArrayCounts) Note {
	args := Args{Other: d.On, Want: string(d.When)}
	live, undone := false, RequestState("")
	for _, state := range RequestStates {
		if states[state] == 0 {
			continue
		}
		live = live || !state.Ended()
		if state.Ended() && state != Done && undone == "" {
			undone = state
		}
	}
	switch {
	case d.When == AfterOK && undone != "":
		args.State = undone
		return Note{DependencyNever, args}
	case live:
		return Note{DependencyPending, args}
	case d.When == AfterFailed && undone == "":
		args.State = Done
		return Note{DependencyNever, args}
	}
	return Note{}
}
