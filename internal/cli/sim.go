package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/poolweb/poolweb/internal/api"
	"github.com/poolweb/poolweb/internal/forecast"
	"github.com/poolweb/poolweb/internal/home"
	"github.com/poolweb/poolweb/internal/pool"
	"github.com/poolweb/poolweb/internal/text"
)

const maxScenarioBytes = 64 << 20

type simFlags struct {
	live, history, interactive bool
	since                      api.Duration
}

func (a *app) simCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sim [FILE] [--live | --history]",
		Short: "Run the scheduler on a virtual clock",
		Long: `Run the real scheduler on a virtual clock; nothing in the pool changes. It starts from an
empty pool, from the live one, or from recorded history, which it decides again and compares.

Commands come from FILE, or else from standard input; on a terminal there is a prompt, and
"help" lists them. A FILE that never runs the clock is run to its end, and is reported on.`,
		Example: "  pool sim week.sim\n  pool sim --live\n  echo 'submit try gpus=16 lease=2h\n  run\n  info job try' | pool sim --live\n  pool sim --history --since 24h",
		Args:    cobra.MaximumNArgs(1),
	}
	flags := simFlags{since: api.Duration(7 * 24 * time.Hour)}
	cmd.Flags().BoolVar(&flags.live, "live", false, "start from the live pool")
	cmd.Flags().BoolVar(&flags.history, "history", false, "replay the recorded scheduling decisions")
	durationFlag(cmd, &flags.since, "since", "with --history, how far back")
	cmd.Flags().BoolVarP(&flags.interactive, "interactive", "i", false, "give the prompt, after FILE if there is one")
	cmd.MarkFlagsMutuallyExclusive("live", "history")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("since") && !flags.history {
			return usagef("--since goes with --history")
		}
		return a.sim(cmd.Context(), flags, args)
	}
	return cmd
}

func (a *app) sim(ctx context.Context, flags simFlags, args []string) error {
	session, err := a.simSession(ctx, flags)
	if err != nil {
		return err
	}
	stdin, _ := a.stdin.(*os.File)
	terminal := stdin != nil && term.IsTerminal(int(stdin.Fd()))
	path, script := "standard input", ""
	switch {
	case len(args) > 0 && args[0] != "-":
		path = args[0]
		script, err = readScenarioFile(path)
	case flags.interactive || terminal && !flags.history:
		return a.prompt(ctx, session)
	case !terminal:
		script, err = readScenario(path, a.stdin)
	}
	if err != nil {
		return err
	}
	// Nothing is shown until the whole script has been accepted.
	answers, err := runScript(ctx, session, path, script)
	if whole := len(args) > 0 || len(answers) == 0; err == nil && whole && !flags.interactive {
		answers, err = conclude(ctx, session, answers)
	}
	if err != nil {
		return err
	}
	if err := a.showSim(session, answers); err != nil || !flags.interactive {
		return err
	}
	return a.prompt(ctx, session)
}

func (a *app) simSession(ctx context.Context, flags simFlags) (*forecast.Session, error) {
	world := forecast.EmptyWorld()
	if flags.live || flags.history {
		saved, err := api.SimWorld.Call(ctx, a.client(), api.None{})
		if err == nil {
			world, err = forecast.ReadWorld(saved)
		}
		if err != nil {
			return nil, err
		}
	}
	session := forecast.NewSession(world)
	session.Word = func(note pool.Note) string { return text.Of(text.English, note).Message }
	if !flags.history {
		return session, nil
	}
	var records [][]byte
	for query := (api.DecisionQuery{Since: flags.since}); ; {
		page, err := api.SimHistory.Call(ctx, a.client(), query)
		if err != nil {
			return nil, err
		}
		if len(page.Passes) == 0 {
			return session, session.Replay(records)
		}
		records, query.After = append(records, page.Passes...), page.Last
	}
}

func readScenarioFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", pool.Invalid(pool.ScenarioUnreadable, pool.Args{Path: path, Detail: cmp.Or(errors.Unwrap(err), err).Error()})
	}
	defer f.Close()
	return readScenario(path, f)
}

func readScenario(path string, in io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(in, maxScenarioBytes+1))
	switch {
	case err != nil:
		return "", pool.Invalid(pool.ScenarioUnreadable, pool.Args{Path: path, Detail: cmp.Or(errors.Unwrap(err), err).Error()})
	case len(data) > maxScenarioBytes:
		return "", pool.Invalid(pool.SimTooLarge, pool.Args{Value: "bytes", Limit: maxScenarioBytes})
	}
	data, err = home.DecodeText(path, data)
	return string(data), err
}

func quits(line string) bool {
	word := strings.ToLower(strings.TrimSpace(line))
	return word == "quit" || word == "exit"
}

func runScript(ctx context.Context, session *forecast.Session, path, script string) ([]forecast.Answer, error) {
	answers, number := []forecast.Answer{}, 0
	for line := range strings.Lines(script) {
		if number++; quits(line) {
			break
		}
		answer, err := session.Exec(line)
		if err != nil {
			cause := pool.AsError(err).Note
			words := text.Of(text.English, cause)
			return nil, pool.Invalid(pool.BadScenario, pool.Args{
				Path: path, Line: number, Field: cause.Field, Cause: cause.Code, Detail: words.Message, Want: words.Next,
			})
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if answer.Command != "" {
			answers = append(answers, answer)
		}
	}
	return answers, nil
}

// conclude runs the clock if the script did not, and ends with a report.
func conclude(ctx context.Context, session *forecast.Session, answers []forecast.Answer) ([]forecast.Answer, error) {
	var script string
	switch {
	case !session.Ran():
		script = "run\nreport"
	case answers[len(answers)-1].Report == nil:
		script = "report"
	}
	more, err := runScript(ctx, session, "the end of the scenario", script)
	return append(answers, more...), err
}

func (a *app) showSim(session *forecast.Session, answers []forecast.Answer) error {
	result := struct {
		Answers []forecast.Answer `json:"answers"`
		Report  *forecast.Report  `json:"report"`
		Error   *api.Note         `json:"error,omitempty"`
	}{Answers: answers, Report: session.Report()}
	if replay := result.Report.Replay; replay != nil && replay.Differed > 0 {
		result.Error = new(noteOfError(pool.Refused(pool.ReplayDiffers, pool.Args{Count: replay.Differed, Limit: replay.Passes})))
	}
	err := a.show(result, func(p *printer) {
		for _, answer := range answers {
			p.simAnswer(answer)
		}
	})
	if err == nil && result.Error != nil {
		a.messages().problem(red, "error", *result.Error)
		return exitFailed
	}
	return err
}

// prompt answers line by line, and goes on after one that is refused.
func (a *app) prompt(ctx context.Context, session *forecast.Session) error {
	in, messages := bufio.NewReader(a.stdin), a.messages()
	messages.line("A simulation: nothing here changes the pool. Try help, or quit.")
	for {
		messages.write("sim " + simTime(new(session.Elapsed().Seconds())) + "> ")
		line, err := readLine(ctx, in)
		if errors.Is(err, io.EOF) && line == "" || quits(line) {
			return nil
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if err := a.respond(session.Exec(line)); err != nil {
			return err
		}
	}
}

// respond shows what came of one line; with --json, as one line.
func (a *app) respond(answer forecast.Answer, refusal error) error {
	switch {
	case refusal != nil && a.json:
		return a.encodeJSON(api.Failure{Error: noteOfError(refusal)}, "")
	case refusal != nil:
		a.messages().problem(red, "error", noteOfError(refusal))
		return nil
	case a.json:
		return a.encodeJSON(answer, "")
	}
	p := a.results()
	p.simAnswer(answer)
	return p.err
}
