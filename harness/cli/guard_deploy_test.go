package cli

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/dining-chaos/chaos/harness/internal/locks/locktest"
)

// manualFile saves in a new folder the block of the manual that begins with a comment with that name.
func manualFile(t *testing.T, name string, programs ...string) (dir, text string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
			t.Skip(err)
		}
	}
	page, err := os.ReadFile("../../docs/sidecar/production.md")
	block := regexp.MustCompile("(?s)```\\w+\n(# " + regexp.QuoteMeta(name) + "\n.*?)```").FindSubmatch(page)
	if block == nil {
		t.Fatalf("the manual has no %s: %v", name, err)
	}
	dir, text = t.TempDir(), strings.ReplaceAll(string(block[1]), "/usr/local/bin/chaos", "/bin/true")
	saveIn(t, dir, name, text)
	return dir, text
}

func saveIn(t *testing.T, dir, name, text string) {
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// toolIn makes a command that ends with the test, and that sees none of the user's settings.
func toolIn(t *testing.T, dir, line string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	words := strings.Fields(line)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir}
	return cmd
}

func TestGuardSystemdUnit(t *testing.T) {
	t.Parallel()
	dir, _ := manualFile(t, "chaos-guard.service", "systemd-analyze")
	// It only warns of a key that it does not know.
	if out, err := toolIn(t, dir, "systemd-analyze verify ./chaos-guard.service").CombinedOutput(); err != nil || strings.Contains(string(out), "chaos-guard.service") {
		t.Errorf("%v: %s", err, out)
	}
}

func TestGuardAlertRules(t *testing.T) {
	t.Parallel()
	dir, text := manualFile(t, "alerts.yaml", "promtool")
	saveIn(t, dir, "test.yaml", `
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series: [{series: 'chaos_guard_lock_blockages{group="orders",sidecar="west",cause="suspected"}', values: 1 1 1}]
    alert_rule_test:
      - {eval_time: 0m, alertname: LockBlocked}
      - eval_time: 2m
        alertname: LockBlocked
        exp_alerts: [{exp_labels: {group: orders, sidecar: west, cause: suspected}, exp_annotations: {summary: "west blocks orders: suspected"}}]
`)
	for _, line := range []string{"promtool check rules alerts.yaml", "promtool test rules test.yaml"} {
		if out, err := toolIn(t, dir, line).CombinedOutput(); err != nil {
			t.Errorf("%s: %v: %s", line, err, out)
		}
	}
	source, err := os.ReadFile("../../impl/mdmc/metrics.go")
	for _, metric := range regexp.MustCompile(`chaos_guard_(\w+)`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(string(source), `"`+metric[1]+`"`) {
			t.Errorf("the sidecar has no metric %s: %v", metric[0], err)
		}
	}
}

func TestGuardKubernetesManifest(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts an API server")
	}
	t.Parallel()
	dir, _ := manualFile(t, "shop.yaml", "etcd", "kube-apiserver", "kubectl")
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	der, _ := x509.MarshalECPrivateKey(key)
	saveIn(t, dir, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})))
	token := rand.Text()
	saveIn(t, dir, "tokens.csv", token+",test,1,system:masters\n")
	store, port := "http://127.0.0.1:"+locktest.FreePort(t), locktest.FreePort(t)
	for _, line := range []string{
		"etcd --data-dir data --listen-client-urls " + store + " --advertise-client-urls " + store + " --listen-peer-urls http://127.0.0.1:" + locktest.FreePort(t),
		"kube-apiserver --etcd-servers " + store + " --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port " + port +
			" --endpoint-reconciler-type none --cert-dir . --token-auth-file tokens.csv --service-cluster-ip-range 10.0.0.0/24" +
			" --service-account-issuer test --service-account-key-file key.pem --service-account-signing-key-file key.pem",
	} {
		server := toolIn(t, dir, line)
		if err := server.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = server.Wait() })
	}
	kubectl := "kubectl --server https://127.0.0.1:" + port + " --insecure-skip-tls-verify --token " + token
	for end := time.Now().Add(time.Minute); time.Now().Before(end) && toolIn(t, dir, kubectl+" get --raw /readyz").Run() != nil; {
		time.Sleep(500 * time.Millisecond)
	}
	if out, err := toolIn(t, dir, kubectl+" create --dry-run=server --validate=strict --warnings-as-errors -f shop.yaml").CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}

func TestGuardTakesTheFlagsOfTheManifest(t *testing.T) {
	t.Parallel()
	_, text := manualFile(t, "shop.yaml")
	cmd := guardServe(new(app))
	var flags []string
	for _, line := range regexp.MustCompile(`- (--.*)`).FindAllStringSubmatch(text, -1) {
		flags = append(flags, strings.ReplaceAll(line[1], "$(POD_NAME)", "shop-1"))
	}
	if err := cmd.ParseFlags(flags); err != nil || len(flags) == 0 {
		t.Errorf("%q: %v", flags, err)
	}
}
