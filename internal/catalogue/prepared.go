package catalogue

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"

	"modernc.org/sqlite"
)

// openPrepared opens SQLite with connections that keep their compiled statements.
// The driver compiles each anew, which is most of what River's statements cost.
func openPrepared(source string) (*sql.DB, error) {
	connector, err := sqlite.NewConnector(source)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(preparedConnector{connector}), nil
}

type preparedConnector struct{ driver.Connector }

func (c preparedConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &preparedConn{conn.(sqliteConn), map[string]sqliteStmt{}}, nil
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.SessionResetter
	driver.Validator
}

type sqliteStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// A preparedConn must have each statement's rows closed before it is given the next.
type preparedConn struct {
	sqliteConn
	statements map[string]sqliteStmt
}

func (c *preparedConn) statement(text string) (sqliteStmt, error) {
	const most = 256
	if s, ok := c.statements[text]; ok {
		return s, nil
	}
	if len(c.statements) == most {
		if err := c.forget(); err != nil {
			return nil, err
		}
	}
	s, err := c.Prepare(strings.TrimSpace(text)) // the driver takes a trailing space for a second statement
	if err != nil {
		return nil, err
	}
	c.statements[text] = s.(sqliteStmt)
	return c.statements[text], nil
}

func (c *preparedConn) QueryContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := c.statement(text)
	if err != nil {
		return nil, err
	}
	return s.QueryContext(ctx, args)
}

func (c *preparedConn) ExecContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Result, error) {
	s, err := c.statement(text)
	if err != nil {
		return nil, err
	}
	return s.ExecContext(ctx, args)
}

func (c *preparedConn) forget() (err error) {
	for _, s := range c.statements {
		err = errors.Join(err, s.Close())
	}
	clear(c.statements)
	return err
}

func (c *preparedConn) Close() error { return errors.Join(c.forget(), c.sqliteConn.Close()) }
