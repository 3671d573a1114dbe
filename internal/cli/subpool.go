package cli

import (
	"bufio"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/poolweb/poolweb/internal/api"
	"github.com/poolweb/poolweb/internal/pool"
)

func (a *app) subpoolCommand() *cobra.Command {
	cmd := parent("subpool", "Divide the pool into quotas that lend each other what they leave idle",
		"  pool subpool create vision --min 16 --max 48\n  pool subpool list\n  pool subpool scale vision --max 24 --drain",
		a.createSubpoolCommand(), a.listSubpoolsCommand(), a.scaleCommand(), a.setTypesCommand(),
		a.bindCommand(), a.unbindCommand(), a.rebindCommand(), a.deleteSubpoolCommand())
	cmd.Long = cmd.Short + `.

A change that stops nobody's work is made at once. One that would is only shown,
until it is given --apply. With --dry-run any change is only shown.`
	for _, child := range cmd.Commands() {
		if words := strings.Fields(child.Use); len(words) > 1 && words[1] == "NAME" && words[0] != "create" {
			child.ValidArgsFunction = a.completion(a.subpoolNames)
		}
	}
	return cmd
}

func (a *app) subpoolNames(ctx context.Context, _ string) []string {
	sharing, _ := api.ListSubpools.Call(ctx, a.client(), api.None{})
	var names []string
	for _, s := range sharing.Subpools {
		names = append(names, string(s.Name))
	}
	return names
}

// reshape is one call of a change to subpools, as a preview or in earnest.
type reshape func(ctx context.Context, args []string, consent api.Consent, word string) (api.SubpoolChange, error)

// subpoolChange makes cmd preview a change and then, if it may, apply just that.
// A change with a word takes the word for consent.
func (a *app) subpoolChange(cmd *cobra.Command, word string, call reshape) *cobra.Command {
	var apply, dryRun bool
	var given string
	cmd.Flags().BoolVar(&apply, "apply", false, "act even if it stops work")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show the plan, and who is affected")
	cmd.MarkFlagsMutuallyExclusive("apply", "dry-run")
	if word != "" {
		cmd.Flags().StringVar(&given, "confirm", "", "the `word` "+word+"; without it, it is asked for")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		change, err := call(cmd.Context(), args, api.Consent{}, "")
		switch {
		case err != nil:
			return err
		case dryRun || len(change.Plan) == 0:
			return a.show(change, func(p *printer) { p.subpoolChange(change) })
		case word == "" && len(change.Stops) > 0 && !apply:
			return a.refuseChange(change, pool.Refused(pool.StopsWork, pool.Args{Count: len(change.Stops)}))
		case word != "" && !cmd.Flags().Changed("confirm"):
			if given, err = a.askFor(cmd.Context(), word, change); err != nil {
				return err
			}
		}
		consent := api.Consent{Apply: true, Basis: change.Basis}
		if apply || cmd.Flags().Changed("confirm") {
			consent.Basis = "" // consent was given to whatever it takes
		}
		if change, err = call(cmd.Context(), args, consent, given); err != nil {
			return err
		}
		return a.show(change, func(p *printer) { p.subpoolChange(change) })
	}
	return cmd
}

func (a *app) refuseChange(change api.SubpoolChange, why error) error {
	refusal := struct {
		api.SubpoolChange
		api.Failure
	}{change, api.Failure{Error: noteOfError(why)}}
	if err := a.show(refusal, func(p *printer) { p.steps("Plan", change.Plan) }); err != nil {
		return err
	}
	a.messages().problem(red, "error", refusal.Error)
	return exitFailed
}

// askFor shows the plan, and reads one line.
func (a *app) askFor(ctx context.Context, word string, change api.SubpoolChange) (string, error) {
	p := a.messages()
	p.steps("Plan", change.Plan)
	p.line("Type %s to do this:", word)
	typed, _ := readLine(ctx, bufio.NewReader(a.stdin)) // no line is the wrong word
	return strings.TrimSpace(typed), ctx.Err()
}

func readLine(ctx context.Context, in *bufio.Reader) (string, error) {
	return untilEnded(ctx, func() (string, error) { return in.ReadString('\n') })
}

// untilEnded gives up when ctx ends, which a read of standard input does not.
func untilEnded(ctx context.Context, readLine func() (string, error)) (string, error) {
	type result struct {
		line string
		err  error
	}
	read := make(chan result, 1)
	go func() {
		line, err := readLine()
		read <- result{line, err}
	}()
	select {
	case r := <-read:
		return r.line, r.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (p *printer) subpoolChange(change api.SubpoolChange) {
	switch {
	case len(change.Plan) == 0:
		p.line("Nothing to do.")
	case change.Applied:
		p.steps("Done", change.Plan)
	default:
		p.steps("Plan", change.Plan)
		p.line("Nothing was changed.")
	}
}

func subpoolNamed(args []string) api.SubpoolTarget {
	return api.SubpoolTarget{Name: pool.SubpoolName(args[0])}
}

// givenInt is the value of an int flag; nil unless it was given.
func givenInt(cmd *cobra.Command, name string) *int {
	n, err := cmd.Flags().GetInt(name)
	if err != nil || !cmd.Flags().Changed(name) {
		return nil
	}
	return &n
}

func quotaFlags(cmd *cobra.Command) {
	cmd.Flags().Int("min", 0, "the `GPUs` that are guaranteed")
	cmd.Flags().Int("max", 0, "the most `GPUs`, borrowed ones included")
}

func drainFlag(cmd *cobra.Command, drain *bool) {
	cmd.Flags().BoolVar(drain, "drain", false, "requeue the work that no longer fits, instead of letting it finish")
}

func (a *app) createSubpoolCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "create NAME --min GPUS --max GPUS", Short: "Add a subpool", Args: takes("NAME"),
		Example: "  pool subpool create vision --min 16 --max 48 --step 8\n  pool subpool create debug --min 2 --max 2 --types development",
	}
	var in api.NewSubpool
	quotaFlags(cmd)
	cmd.Flags().Int("step", 1, "the `GPUs` by which its quota moves; it never changes")
	namesFlag(cmd, &in.Types, "types", "its job `types`: training (the default), development, inference")
	cmd.Flags().StringVar(&in.GPUType, "gpu-type", "", "the slots' gpu_type, if they differ in it")
	cmd.Flags().StringVar(&in.Description, "description", "", "one line on what it is for")
	require(cmd, "min", "max")
	return a.subpoolChange(cmd, "", func(ctx context.Context, args []string, consent api.Consent, _ string) (api.SubpoolChange, error) {
		in.Name, in.Consent = pool.SubpoolName(args[0]), consent
		in.Min, in.Max, in.Step = givenInt(cmd, "min"), givenInt(cmd, "max"), givenInt(cmd, "step")
		return api.CreateSubpool.Call(ctx, a.client(), in)
	})
}

func (a *app) scaleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "scale NAME [--min GPUS] [--max GPUS]", Short: "Change a subpool's quota, and see who is affected", Args: takes("NAME"),
		Example: "  pool subpool scale vision --min 8 --dry-run\n  pool subpool scale vision --max 24 --drain --apply",
	}
	var in api.Scaling
	quotaFlags(cmd)
	drainFlag(cmd, &in.Drain)
	cmd.MarkFlagsOneRequired("min", "max", "drain")
	return a.subpoolChange(cmd, "", func(ctx context.Context, args []string, consent api.Consent, _ string) (api.SubpoolChange, error) {
		in.SubpoolTarget, in.Consent, in.Min, in.Max = subpoolNamed(args), consent, givenInt(cmd, "min"), givenInt(cmd, "max")
		return api.ScaleSubpool.Call(ctx, a.client(), in)
	})
}

func (a *app) setTypesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "set-types NAME --types TYPE,...", Short: "Change a subpool's job types, and end its work of any other", Args: takes("NAME"),
		Example: "  pool subpool set-types vision --types training,inference",
	}
	var in api.Typing
	namesFlag(cmd, &in.Types, "types", "its job `types`: training, development, inference")
	require(cmd, "types")
	return a.subpoolChange(cmd, "", func(ctx context.Context, args []string, consent api.Consent, _ string) (api.SubpoolChange, error) {
		in.SubpoolTarget, in.Consent = subpoolNamed(args), consent
		return api.SetTypes.Call(ctx, a.client(), in)
	})
}

func (a *app) bindCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "bind NAME", Short: "Give a subpool nodes of its own for its minimum", Args: takes("NAME"),
		Example: "  pool subpool bind vision\n  pool subpool bind vision --drain --apply",
	}
	var in api.Binding
	drainFlag(cmd, &in.Drain)
	return a.subpoolChange(cmd, "", func(ctx context.Context, args []string, consent api.Consent, _ string) (api.SubpoolChange, error) {
		in.SubpoolTarget, in.Consent = subpoolNamed(args), consent
		return api.BindSubpool.Call(ctx, a.client(), in)
	})
}

func (a *app) unbindCommand() *cobra.Command {
	return a.confirmedChange(api.UnbindSubpool, pool.WordUnbind, &cobra.Command{
		Use: "unbind NAME", Short: "Return a subpool's nodes to the pool; its quota stays", Example: "  pool subpool unbind vision --confirm YES",
	})
}

func (a *app) deleteSubpoolCommand() *cobra.Command {
	return a.confirmedChange(api.DeleteSubpool, pool.WordDelete, &cobra.Command{
		Use: "delete NAME", Short: "Delete a subpool, and end its work", Example: "  pool subpool delete vision --confirm DELETE",
	})
}

func (a *app) confirmedChange(endpoint api.Endpoint[api.Confirmed, api.SubpoolChange], word string, cmd *cobra.Command) *cobra.Command {
	cmd.Args = takes("NAME")
	return a.subpoolChange(cmd, word, func(ctx context.Context, args []string, consent api.Consent, word string) (api.SubpoolChange, error) {
		return endpoint.Call(ctx, a.client(), api.Confirmed{SubpoolTarget: subpoolNamed(args), Confirm: word, Consent: consent})
	})
}

func (a *app) rebindCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rebind --nodes NODE,... (--to NAME | --to-pool)", Short: "Move nodes, and their quota, between the pool and bound subpools", Args: takes(),
		Example: "  pool subpool rebind --nodes h100-32a:2,h100-32a:3 --to vision\n  pool subpool rebind --nodes node17 --to-pool --drain --apply",
	}
	var in api.Rebinding
	namesFlag(cmd, &in.Nodes, "nodes", "the `nodes`, each SLOT:LANE or a host")
	nameFlag(cmd, &in.To, "to", "the `subpool` that gets them")
	toPool := cmd.Flags().Bool("to-pool", false, "return them to the pool")
	drainFlag(cmd, &in.Drain)
	require(cmd, "nodes")
	cmd.MarkFlagsOneRequired("to", "to-pool")
	cmd.MarkFlagsMutuallyExclusive("to", "to-pool")
	return a.subpoolChange(cmd, "", func(ctx context.Context, _ []string, consent api.Consent, _ string) (api.SubpoolChange, error) {
		if in.Consent = consent; in.To == "" && !*toPool {
			return api.SubpoolChange{}, usagef("--to needs a subpool's name")
		}
		return api.Rebind.Call(ctx, a.client(), in)
	})
}
