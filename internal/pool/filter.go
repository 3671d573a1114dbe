package pool

// Check refuses a filter that names a state or an order that does not exist.
func (f *RequestFilter) Check() error {
	for _, state := range f.States {
		if err := checkChoice("state", state, RequestStates...); err != nil {
			return err
		}
	}
	if f.Sort == "" {
		return nil
	}
	return checkChoice("sort", f.Sort, SortQueue, SortCreated, SortID, SortOwner, SortProject, SortState, SortExpiry)
}
