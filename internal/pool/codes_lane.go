package pool

// Why a lane could not start or is being drained, and what a shell has to say.
const (
	CommandNotFound    Code = "command_not_found"
	InterpreterMissing Code = "interpreter_missing"
	ScriptHasBOM       Code = "script_has_bom"
	SandboxFailed      Code = "sandbox_failed"
	OverMemory         Code = "over_memory"
	OverSwap           Code = "over_swap"
	AgentGone          Code = "lane_agent_gone"
	LaneSignalled      Code = "lane_signalled"
	WorkOver           Code = "lane_work_over"
	ShellOpened        Code = "shell_opened"
	ShellEnding        Code = "shell_ending"
	ShellHungUp        Code = "shell_hung_up"
	ShellLost          Code = "shell_lost"
	ShellNotNow        Code = "shell_not_now"
	ShellNeedsElement  Code = "shell_needs_element"
	TooManyShells      Code = "too_many_shells"
	NoTerminal         Code = "no_terminal"
)
