package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/poolweb/poolweb/internal/api"
	"github.com/poolweb/poolweb/internal/pool"
)

// procedure makes cmd an operator procedure: it gains --apply, and prints the
// checks, the plan and what was done. A failed check exits 1. For a procedure
// that does not go through the API, convert with handlers.ProcedureOf.
func (a *app) procedure(cmd *cobra.Command, run func(ctx context.Context, args []string, consent api.Consent) (api.Procedure, error)) *cobra.Command {
	var consent api.Consent
	cmd.Flags().BoolVar(&consent.Apply, "apply", false, "act; without it, only show the checks and the plan")
	if cmd.Args == nil {
		cmd.Args = takes()
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		result, err := run(cmd.Context(), args, consent)
		if err != nil {
			return err
		}
		return a.showProcedure(result)
	}
	return cmd
}

func (a *app) showProcedure(result api.Procedure) error {
	var failed []api.Note
	for _, check := range result.Checks {
		if !check.OK {
			failed = append(failed, check.Note)
		}
	}
	if len(failed) == 0 {
		return a.show(result, func(p *printer) { p.procedure(result, true) })
	}
	refusal := struct {
		api.Procedure
		api.Failure
	}{result, api.Failure{Error: failed[0]}}
	if err := a.show(refusal, func(p *printer) { p.procedure(result, false) }); err != nil {
		return err
	}
	a.messages().problem(red, "error", noteOfError(pool.Refused(pool.ChecksFailed, pool.Args{Count: len(failed), Cause: failed[0].Code})))
	return exitFailed
}

func (p *printer) procedure(result api.Procedure, passed bool) {
	p.checks(result.Checks)
	p.steps("Plan", result.Plan)
	p.steps("Done", result.Done)
	switch {
	case !passed || len(result.Done) > 0:
	case len(result.Plan) == 0:
		p.line("Nothing to do.")
	case result.Applied:
		p.line("Applied.")
	default:
		p.line("Nothing was changed. Run it again with --apply to do this.")
	}
}

func (p *printer) checks(checks []api.Check) {
	if len(checks) > 0 {
		p.line("%s", paint(bold, "Checks"))
	}
	for _, check := range checks {
		if check.OK {
			p.line("  %s  %s", paint(green, "ok  "), check.Message)
			continue
		}
		p.line("  %s  %s", paint(red, "FAIL"), check.Message)
		if check.Next != "" {
			p.line("        %s", check.Next)
		}
	}
}

func (p *printer) steps(title string, notes []api.Note) {
	if len(notes) > 0 {
		p.line("%s", paint(bold, title))
	}
	for _, note := range notes {
		p.line("  - %s", note.Message)
	}
}
