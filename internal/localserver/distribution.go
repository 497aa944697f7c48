package localserver

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// jdkSpec is pinned because conda-forge's newest JDK is too new for OpenSearch 2.
const jdkSpec = "openjdk=21"

// consoleLogging sends the log to stdout, so that a startup error can quote it.
const consoleLogging = `status = error
appender.console.type = Console
appender.console.name = console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = [%d{ISO8601}][%p][%c{1}] %m%n
rootLogger.level = warn
rootLogger.appenderRef.console.ref = console
`

// Distribution is an unpacked installation of OpenSearch or Elasticsearch. Servers never write to it.
type Distribution struct {
	Home, JavaHome  string
	IsElasticsearch bool
}

func newOpenSearchDistribution(home string) *Distribution {
	// The JDK that is bundled with the distribution takes precedence over JAVA_HOME.
	for _, jdk := range []string{"jdk", "../../lib/jvm"} {
		if dir := filepath.Join(home, jdk); pathExists(filepath.Join(dir, "bin", "java")) {
			return &Distribution{Home: home, JavaHome: dir}
		}
	}
	return &Distribution{Home: home, JavaHome: os.Getenv("JAVA_HOME")}
}

// getNames returns the name of the program and of its configuration file, and the prefix of its environment variables.
func (d *Distribution) getNames() (program, variablePrefix string) {
	if d.IsElasticsearch {
		return "elasticsearch", "ES_"
	}
	return "opensearch", "OPENSEARCH_"
}

// InstallOpenSearch returns the distribution of version that is on PATH, or else installs it from conda-forge.
func InstallOpenSearch(ctx context.Context, version string, progress io.Writer) (*Distribution, error) {
	if d := findDistributionOnPath(version); d != nil {
		return d, nil
	}
	cache, err := ensureServerCacheDir()
	if err != nil {
		return nil, err
	}
	prefix, err := installPackages(ctx, cache, progress, "opensearch="+version, jdkSpec)
	if err != nil {
		return nil, err
	}
	// The conda package has no plugins directory, and the server does not start without one.
	home := filepath.Join(prefix, "libexec", "opensearch")
	if plugins := filepath.Join(home, "plugins"); !pathExists(plugins) {
		if err := errors.Join(os.MkdirAll(plugins, 0o755), makeReadable(plugins)); err != nil {
			return nil, err
		}
	}
	return newOpenSearchDistribution(home), nil
}

// findDistributionOnPath returns nil unless the opensearch on PATH belongs to a complete distribution of version.
func findDistributionOnPath(version string) *Distribution {
	path, err := exec.LookPath("opensearch")
	if err != nil {
		return nil
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return nil
	}
	home := filepath.Dir(filepath.Dir(path))
	for _, part := range []string{"lib/opensearch-" + version + ".jar", "config/jvm.options", "plugins"} {
		if !pathExists(filepath.Join(home, part)) {
			return nil
		}
	}
	if !isAccessibleToServer(filepath.Join(home, "config")) {
		return nil
	}
	return newOpenSearchDistribution(home)
}

// prepareCommand recreates runDir for the server's configuration, logs and temporary files, and returns its command.
func (d *Distribution) prepareCommand(runDir string, settings []string, options OpenSearchOptions) (*exec.Cmd, error) {
	isSecured := options.Administrator != nil
	if d.IsElasticsearch {
		settings = append(settings, "xpack.security.enabled="+strconv.FormatBool(isSecured))
	} else if pathExists(filepath.Join(d.Home, "plugins", "opensearch-security")) {
		settings = append(settings, "plugins.security.disabled="+strconv.FormatBool(!isSecured))
	}
	settings = slices.Concat(settings, options.Settings, []string{"path.logs=" + filepath.Join(runDir, "logs")})
	if err := d.writeRunDir(runDir, settings, options.ConfigFiles); err != nil {
		return nil, err
	}
	program, variablePrefix := d.getNames()
	cmd := exec.Command(filepath.Join(d.Home, "bin", program))
	cmd.Dir = d.Home
	// The server may run as another user, so it must not inherit the environment, which may contain secrets.
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"LANG=C.UTF-8",
		variablePrefix + "JAVA_HOME=" + d.JavaHome,
		variablePrefix + "JAVA_OPTS=" + options.formatJavaOptions(),
		variablePrefix + "PATH_CONF=" + filepath.Join(runDir, "config"),
		variablePrefix + "TMPDIR=" + filepath.Join(runDir, "tmp"),
	}
	dropPrivileges(cmd)
	return cmd, nil
}

func (d *Distribution) writeRunDir(runDir string, settings []string, configFiles fs.FS) error {
	defaultOptions, err := os.ReadFile(filepath.Join(d.Home, "config", "jvm.options"))
	if err != nil {
		return err
	}
	// Some default options write logs and heap dumps into the distribution.
	var jvmOptions, config strings.Builder
	for line := range strings.Lines(string(defaultOptions)) {
		if !strings.Contains(line, "logs/") && !strings.Contains(line, "HeapDump") {
			jvmOptions.WriteString(line)
		}
	}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		config.WriteString(key + ": " + strconv.Quote(value) + "\n")
	}

	configDir := filepath.Join(runDir, "config")
	if err := errors.Join(os.RemoveAll(runDir), os.MkdirAll(configDir, 0o700)); err != nil {
		return err
	}
	if configFiles != nil {
		if err := os.CopyFS(configDir, configFiles); err != nil {
			return err
		}
	}
	program, _ := d.getNames()
	// The owner of runDir changes last, so that the new owner cannot redirect these writes with symlinks.
	return errors.Join(
		os.WriteFile(filepath.Join(configDir, "jvm.options"), []byte(jvmOptions.String()), 0o600),
		os.WriteFile(filepath.Join(configDir, program+".yml"), []byte(config.String()), 0o600),
		os.WriteFile(filepath.Join(configDir, "log4j2.properties"), []byte(consoleLogging), 0o600),
		makeReadable(configDir),
		ensureServerOwnedDir(configDir),
		ensureServerOwnedDir(filepath.Join(runDir, "logs")),
		ensureServerOwnedDir(filepath.Join(runDir, "tmp")),
		ensureServerOwnedDir(runDir),
	)
}
