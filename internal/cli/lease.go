package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/poolweb/poolweb/internal/api"
	"github.com/poolweb/poolweb/internal/pool"
)

// onRequest makes cmd act on the request that its first argument names, and
// print how that request then stands.
func (a *app) onRequest(cmd *cobra.Command, act func(ctx context.Context, target api.Target, command []string) (api.Request, error)) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = takes("ID")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		key, err := pool.ParseKey(args[0])
		if err != nil {
			return err
		}
		return a.showStanding(act(cmd.Context(), api.Target{ID: key}, args[1:]))
	}
	return cmd
}

func (a *app) showStanding(r api.Request, err error) error {
	if err != nil {
		return err
	}
	return a.show(r, func(p *printer) { p.line("%s", standing(r)) })
}

func (a *app) renewCommand() *cobra.Command {
	var minutes float64
	cmd := a.onRequest(&cobra.Command{
		Use:     "renew ID --minutes N",
		Short:   "Move a lease's expiry to N minutes from now, never earlier",
		Example: "  pool renew exp-1 --minutes 240",
	}, func(ctx context.Context, target api.Target, _ []string) (api.Request, error) {
		if err := checkMinutes("minutes", minutes); err != nil {
			return api.Request{}, err
		}
		return api.Renew.Call(ctx, a.client(), api.Renewal{Target: target, Minutes: minutes})
	})
	cmd.Flags().Float64Var(&minutes, "minutes", 0, "so many `minutes` from now")
	require(cmd, "minutes")
	return cmd
}

func (a *app) releaseCommand() *cobra.Command {
	return a.onRequest(&cobra.Command{
		Use:     "release ID",
		Short:   "Drain a lease, with its notice and grace, and end it",
		Example: "  pool release exp-1 && pool wait exp-1",
	}, func(ctx context.Context, target api.Target, _ []string) (api.Request, error) {
		return api.Release.Call(ctx, a.client(), target)
	})
}

func (a *app) cancelCommand() *cobra.Command {
	return a.onRequest(&cobra.Command{
		Use:     "cancel ID",
		Short:   "Withdraw a queued request",
		Example: "  pool cancel exp-2\n  pool cancel 'sweep[7]'",
	}, func(ctx context.Context, target api.Target, _ []string) (api.Request, error) {
		return api.Cancel.Call(ctx, a.client(), target)
	})
}

func (a *app) stopCommand() *cobra.Command {
	var id string
	cmd := &cobra.Command{
		Use:     "stop SLOT --request-id ID",
		Short:   "End a lease with no notice and 10 s of grace, only if it is on that slot",
		Example: "  pool stop h100-32a --request-id exp-1",
		Args:    takes("SLOT"),
		RunE: func(cmd *cobra.Command, args []string) error {
			key, err := pool.ParseKey(id)
			if err != nil {
				return err
			}
			return a.showStanding(api.Stop.Call(cmd.Context(), a.client(), api.Stopping{Target: api.Target{ID: key}, Slot: pool.SlotName(args[0])}))
		},
	}
	cmd.Flags().StringVar(&id, "request-id", "", "the `ID` of the lease")
	require(cmd, "request-id")
	return cmd
}

func (a *app) describeCommand() *cobra.Command {
	var in api.Summary
	cmd := a.onRequest(&cobra.Command{
		Use:     "describe ID --project P --description D",
		Short:   "Add a missing summary, or a correction beside the original",
		Example: `  pool describe exp-1 --project lr-sweep --description "Baseline at 3e-4, not 3e-3"`,
	}, func(ctx context.Context, target api.Target, _ []string) (api.Request, error) {
		in.Target = target
		if err := checkArguments(api.Submission{Project: in.Project, Description: in.Description}); err != nil {
			return api.Request{}, err
		}
		return api.Describe.Call(ctx, a.client(), in)
	})
	cmd.Flags().StringVar(&in.Project, "project", "", "what the work belongs to")
	cmd.Flags().StringVar(&in.Description, "description", "", "one line, of at most 240 characters")
	return cmd
}

func (a *app) restartCommand() *cobra.Command {
	var failed bool
	cmd := a.onRequest(&cobra.Command{
		Use:     "restart ID [-- CMD ARGS]",
		Short:   "Start the next attempt on the same lease",
		Example: "  pool restart exp-1\n  pool restart exp-1 -- python train.py --fixed\n  pool restart sweep --failed",
		Args:    takes("ID", "--"),
	}, func(ctx context.Context, target api.Target, command []string) (api.Request, error) {
		if err := checkArguments(api.Submission{Command: command}); err != nil {
			return api.Request{}, err
		}
		return api.Restart.Call(ctx, a.client(), api.Restarting{Target: target, Command: command, Failed: failed})
	})
	cmd.Flags().BoolVar(&failed, "failed", false, "of an array, run again only what failed")
	return cmd
}
