package pool

// Reaching the pool.
const (
	BadUsage          Code = "bad_usage"
	Interrupted       Code = "interrupted"
	ServerUnreachable Code = "server_unreachable"
	NotAPool          Code = "not_a_pool"
	NoRoute           Code = "no_route"
	WrongMethod       Code = "wrong_method"
	BadBody           Code = "bad_body"
	BodyTooLarge      Code = "body_too_large"
	UnknownField      Code = "unknown_field"
	ChecksFailed      Code = "checks_failed"
	EitherField       Code = "either_field"
	CannotRead        Code = "cannot_read"
	WaitTimedOut      Code = "wait_timed_out"
)

// Serving.
const (
	PortTaken     Code = "port_taken"
	CannotListen  Code = "cannot_listen"
	ServerRuns    Code = "server_runs"
	NotServed     Code = "not_served"
	RestartServer Code = "restart_server"
)

// A pool on this machine.
const (
	UpNeedsLocal   Code = "up_needs_local"
	UpNotSimulated Code = "up_not_simulated"
	UpFindsNoGPU   Code = "up_finds_no_gpu"
	DemoHomeInUse  Code = "demo_home_in_use"
)

// Who may do what.
const (
	NotAReader      Code = "not_a_reader"
	NeedsCredential Code = "needs_credential"
	BadCredential   Code = "bad_credential"
	TooManySignIns  Code = "too_many_sign_ins"
	UnknownPeer     Code = "unknown_peer"
	CrossSite       Code = "cross_site"
	ForeignHost     Code = "foreign_host"
	UnknownToken    Code = "unknown_token"
	TokenCreated    Code = "token_created"
	TokenKnown      Code = "token_known"
	RevokeToken     Code = "revoke_token"
	TokenRevoked    Code = "token_revoked"
	SignedIn        Code = "signed_in"
)
