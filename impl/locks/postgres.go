package locks

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dining-chaos/chaos/impl/guarded"
)

type postgres struct {
	config *pgconn.Config
	lock   string
	conn   *pgconn.PgConn
}

// Postgres locks with session advisory locks, as the user chaos. They have no
// lease: they last as long as the connection, so no request needs a timeout.
// While it runs, it takes the PG variables out of the process's environment.
func Postgres(config Config) (Client, error) {
	parsed, err := parseWithoutEnvironment("postgres://chaos@" + config.Servers[0] + "/postgres?sslmode=disable")
	if err != nil {
		return nil, err
	}
	p := &postgres{config: parsed}
	for _, lock := range config.Locks {
		p.lock += fmt.Sprintf("select pg_advisory_lock(%d);", lock)
	}
	return p, nil
}

// parseWithoutEnvironment hides the PG variables, which are meant for another
// server. pgconn has no option for that, and no URL can override PGSERVICE.
func parseWithoutEnvironment(url string) (*pgconn.Config, error) {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PG") {
			_ = os.Unsetenv(name)
			defer os.Setenv(name, value)
		}
	}
	return pgconn.ParseConfig(url)
}

func (p *postgres) Ping(ctx context.Context) error { return p.exec(ctx, "select") }

func (p *postgres) Hold(ctx context.Context, granted func(guarded.Grant), done <-chan struct{}) error {
	if err := p.exec(ctx, p.lock); err != nil {
		return fmt.Errorf("lock: %w", err)
	}
	if granted(guarded.Grant{}); !await(ctx, done) {
		return ctx.Err()
	}
	if err := p.exec(ctx, "select pg_advisory_unlock_all()"); err != nil {
		return fmt.Errorf("unlock: %w", err)
	}
	return nil
}

// exec ends the session on any error, and with it the locks that it may have.
func (p *postgres) exec(ctx context.Context, sql string) (err error) {
	if p.conn == nil {
		if p.conn, err = pgconn.ConnectConfig(ctx, p.config); err != nil {
			return err
		}
	}
	if err = p.conn.Exec(ctx, sql).Close(); err != nil {
		_ = p.conn.Close(ctx)
		p.conn = nil
	}
	return err
}
