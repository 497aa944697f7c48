package starter

import (
	"bufio"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tidemark-project/tidemark/internal/server/auth"
)

func newHashPasswordCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hash-password",
		Short: "Print the passwordHash of a user under tidemark.web.users",
		Long: `Prompts for a password, or reads the first line of its input, and prints the bcrypt hash.
The password is never an argument, because other users of the machine can see arguments.`,
		Example: "  tidemark hash-password\n  tidemark hash-password < password.txt",
		Args: func(_ *cobra.Command, arguments []string) error {
			if len(arguments) > 0 {
				return usageError("hash-password takes no argument: type the password at the prompt, or pipe it in")
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error {
			password, err := readPassword(command.InOrStdin(), command.ErrOrStderr())
			if err != nil {
				return err
			}
			hash, err := auth.HashPassword(password)
			if err != nil {
				return usageError(err.Error())
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), hash)
			return err
		},
	}
}

func readPassword(in io.Reader, prompt io.Writer) (string, error) {
	if file, ok := in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return promptForPassword(file, prompt)
	}
	lines := bufio.NewScanner(in)
	lines.Scan()
	if err := lines.Err(); err != nil {
		return "", fmt.Errorf("read the password: %w", err)
	}
	return lines.Text(), nil
}

// promptForPassword reads in raw mode, so that Ctrl-C cancels the prompt and echo is restored.
func promptForPassword(terminal *os.File, prompt io.Writer) (string, error) {
	previousState, err := term.MakeRaw(int(terminal.Fd()))
	if err != nil {
		return "", err
	}
	defer term.Restore(int(terminal.Fd()), previousState) //nolint:errcheck // There is no fallback.
	password, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{terminal, prompt}, "").ReadPassword("Password: ")
	if err != nil {
		return "", usageError("no password was given")
	}
	return password, nil
}
