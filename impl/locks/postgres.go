package locks

import (
	"context"
	"fmt"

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
func Postgres(config Config) (Client, error) {
	parsed, err := pgconn.ParseConfig("postgres://chaos@" + config.Servers[0] + "/postgres?sslmode=disable")
	if err != nil {
		return nil, err
	}
	parsed.RuntimeParams = nil // from the PG variables, which are meant for another server
	p := &postgres{config: parsed}
	for _, lock := range config.Locks {
		p.lock += fmt.Sprintf("select pg_advisory_lock(%d);", lock)
	}
	return p, nil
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
