package pool

// Subpool is a quota within the pool.
type Subpool struct {
	Name        SubpoolName `json:"name"`
	Description string      `json:"description,omitzero"`
	Types       []JobType   `json:"types"`
	GPUType     string      `json:"gpu_type,omitzero"`
	Step        int         `json:"step"`
	Min         int         `json:"min"`
	Max         int         `json:"max"`
}
