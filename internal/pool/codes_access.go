package pool

// Reaching the pool.
const (
	BadUsage          Code = "bad_usage"
	Interrupted       Code = "interrupted"
	ServerUnreachable Code = "server_unreachable"
	NotAPool          Code = "not_a_pool"
	NoRoute           Code = "no_route"
	BadBody           Code = "bad_body"
	BodyTooLarge      Code = "body_too_large"
	UnknownField      Code = "unknown_field"
	ChecksFailed      Code = "checks_failed"
)
