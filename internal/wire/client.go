package wire

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/poolweb/poolweb/internal/home"
	"github.com/poolweb/poolweb/internal/pool"
)

const (
	dialTimeout = 3 * time.Second
	callTimeout = 10 * time.Second
)

// client is one holder's side of the HTTPS carrier.
type client struct {
	home   home.Home
	slot   pool.SlotName
	job    pool.JobID
	secret string

	mu      sync.Mutex
	current *connection // nil after a failure, so that the endpoint is read again
}

type connection struct {
	Endpoint
	http *http.Client
}

func newClient(h home.Home, slot pool.SlotName, job pool.JobID) *client {
	return &client{home: h, slot: slot, job: job, secret: rand.Text()}
}

func (c *client) connect() (*connection, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current != nil {
		return c.current, nil
	}
	endpoint, err := home.ReadJSON[Endpoint](c.home, EndpointFile)
	if err != nil {
		return nil, err
	}
	if stored, err := c.home.Read(secretFile(c.slot, c.job)); err != nil || string(stored) != c.secret {
		if err := WriteSecret(c.home, c.slot, c.job, c.secret); err != nil {
			return nil, err
		}
	}
	// The transport names no proxy: a site's HTTPS_PROXY is for the world outside.
	c.current = &connection{endpoint, &http.Client{Transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:     endpoint.pinned(),
		TLSHandshakeTimeout: callTimeout,
		DisableCompression:  true,
		IdleConnTimeout:     2 * LongPoll,
	}}}
	return c.current, nil
}

func (c *client) drop(failed *connection) {
	failed.http.CloseIdleConnections()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == failed {
		c.current = nil
	}
}

func (c *client) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current != nil {
		c.current.http.CloseIdleConnections()
	}
}

// superseded reports whether the home now names another server than the one in use.
func (c *client) superseded() bool {
	c.mu.Lock()
	inUse := c.current
	c.mu.Unlock()
	if inUse == nil {
		return false
	}
	endpoint, err := home.ReadJSON[Endpoint](c.home, EndpointFile)
	return err == nil && !bytes.Equal(endpoint.Certificate, inUse.Certificate)
}

func (c *client) call(ctx context.Context, method, route string, body []byte) (answer []byte, header http.Header, err error) {
	conn, err := c.connect()
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if err != nil {
			c.drop(conn)
		}
	}()
	req, err := http.NewRequestWithContext(ctx, method, "https://"+conn.Address+routeOf(route, c.slot, c.job), bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	req.Header.Set("Authorization", "Bearer "+c.secret)
	req.Header.Set("Content-Type", "application/json")
	resp, err := conn.http.Do(req)
	if err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()
	answer, err = io.ReadAll(io.LimitReader(resp.Body, MaxDocument))
	if err == nil && resp.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %s", method, req.URL.Path, resp.Status)
	}
	return answer, resp.Header, err
}

func (c *client) post(ctx context.Context, report Report) error {
	body, err := json.Marshal(report)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, _, err = c.call(ctx, http.MethodPost, ReportRoute, body)
	return err
}

// orders waits for Orders later than after, and gives their age.
func (c *client) orders(ctx context.Context, after int64) (Orders, time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, LongPoll+callTimeout)
	defer cancel()
	var orders Orders
	answer, header, err := c.call(ctx, http.MethodGet, OrdersRoute+"?"+AfterParam+"="+strconv.FormatInt(after, 10), nil)
	if err == nil {
		err = json.Unmarshal(answer, &orders)
	}
	if err != nil {
		return Orders{}, 0, err
	}
	// Date and WrittenAt are both on the server's clock.
	var age time.Duration
	if sent, err := http.ParseTime(header.Get("Date")); err == nil && !orders.WrittenAt.IsZero() {
		age = max(sent.Sub(orders.WrittenAt), 0)
	}
	return orders, age, nil
}
