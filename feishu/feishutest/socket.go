package feishutest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/gorilla/websocket"
	larkws "github.com/larksuite/oapi-sdk-go/v3/ws"
)

const (
	socketPath         = "/ws/v2"
	serviceID          = 1
	maxSockets         = 50
	codeBadCredentials = 1000040345
)

// socket is one long connection.
type socket struct {
	conn   *websocket.Conn
	queue  []larkws.Frame // unbounded, so that a stalled client never blocks the server
	wake   chan struct{}  // closed when the socket is gone
	silent bool
	gone   bool
}

// Sockets returns how many long connections the app has open.
func (a *App) Sockets() int { return read(a.s, func() int { return len(a.sockets) }) }

// WaitOnline waits until the app has a long connection that is not silenced.
func (a *App) WaitOnline() {
	a.s.t.Helper()
	a.s.Wait(a.Name+" to connect", func() bool {
		return read(a.s, func() bool { return slices.ContainsFunc(a.sockets, (*socket).live) })
	})
}

// DropSockets cuts the app's long connections. It may connect again.
func (a *App) DropSockets() {
	defer a.s.lock()()
	a.dropSockets()
}

// SilenceSockets makes the app's present connections swallow all frames, both ways, yet stay open.
func (a *App) SilenceSockets() {
	defer a.s.lock()()
	for _, k := range a.sockets {
		k.silent = true
	}
}

// LoseEventsWhileOffline sets whether events that arise while the app has no
// connection are lost. By default they wait. Feishu does not say which it does.
func (a *App) LoseEventsWhileOffline(lose bool) {
	defer a.s.lock()()
	a.loseOffline = lose
}

func (a *App) dropSockets() {
	for len(a.sockets) > 0 {
		a.dropSocket(a.sockets[0])
	}
}

func (a *App) dropSocket(k *socket) {
	if k.gone {
		return
	}
	k.gone = true
	close(k.wake)
	_ = k.conn.Close() // the client may have closed it first
	a.sockets = slices.DeleteFunc(a.sockets, func(other *socket) bool { return other == k })
	for _, d := range a.pending {
		if d.socket == k {
			a.retry(d, 0)
		}
	}
}

func (k *socket) live() bool { return k != nil && !k.gone && !k.silent }

func (k *socket) send(frame larkws.Frame) {
	if !k.live() {
		return
	}
	k.queue = append(k.queue, frame)
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

func (s *Server) clientConfig() *larkws.ClientConfig {
	return &larkws.ClientConfig{
		ReconnectCount:    -1,
		ReconnectInterval: 1,
		ReconnectNonce:    1,
		PingInterval:      max(1, int(s.options.pingInterval.Seconds())),
	}
}

func (s *Server) socketEndpoint(r *request) (any, *Error) {
	var in larkws.BootstrapRequest
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	if r.App == nil || r.App.Secret != in.AppSecret {
		return nil, &Error{Code: codeBadCredentials, Msg: "app_id or app_secret is invalid", status: http.StatusOK}
	}
	url := fmt.Sprintf("ws%s%s?device_id=%s&service_id=%d&app_id=%s",
		strings.TrimPrefix(s.URL, "http"), socketPath, s.newID(""), serviceID, r.App.ID)
	return larkws.Endpoint{Url: url, ClientConfig: s.clientConfig()}, nil
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	defer s.lock()()
	app := s.apps[r.URL.Query().Get("app_id")]
	if app == nil || s.closed {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	if len(app.sockets) >= maxSockets {
		w.Header().Set(larkws.HeaderHandshakeStatus, strconv.Itoa(larkws.AuthFailed))
		w.Header().Set(larkws.HeaderHandshakeAuthErrCode, strconv.Itoa(larkws.ExceedConnLimit))
		w.Header().Set(larkws.HeaderHandshakeMsg, "the number of connections exceeded the limit")
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered
	}
	k := &socket{conn: conn, wake: make(chan struct{}, 1)}
	app.sockets = append(app.sockets, k)
	s.sockets.Go(func() { s.writeFrames(k) })
	s.sockets.Go(func() { s.readFrames(app, k) })
	app.resendStranded()
}

func (s *Server) writeFrames(k *socket) {
	for range k.wake {
		s.mu.Lock()
		frames := k.queue
		k.queue = nil
		s.mu.Unlock()
		for _, frame := range frames {
			data, err := frame.Marshal()
			if err != nil || k.conn.WriteMessage(websocket.BinaryMessage, data) != nil {
				_ = k.conn.Close() // readFrames clears up
				return
			}
		}
	}
}

func (s *Server) readFrames(app *App, k *socket) {
	for {
		_, data, err := k.conn.ReadMessage()
		if err != nil {
			break
		}
		if err := s.receiveFrame(app, k, data); err != nil {
			s.t.Errorf("feishutest: malformed frame from %s: %v", app.Name, err)
		}
	}
	defer s.lock()()
	app.dropSocket(k)
}

func (s *Server) receiveFrame(app *App, k *socket, data []byte) error {
	var frame larkws.Frame
	if err := frame.Unmarshal(data); err != nil {
		return err
	}
	defer s.lock()()
	if !k.live() {
		return nil
	}
	headers := larkws.Headers(frame.Headers)
	switch kind := larkws.MessageType(headers.GetString(larkws.HeaderType)); kind {
	case larkws.MessageTypePing:
		k.send(larkws.Frame{
			Service: serviceID,
			Method:  int32(larkws.FrameTypeControl),
			Headers: larkws.Headers{{Key: larkws.HeaderType, Value: string(larkws.MessageTypePong)}},
			Payload: []byte(encode(s.clientConfig())),
		})
	case larkws.MessageTypeEvent:
		var ack larkws.Response
		if err := json.Unmarshal(frame.Payload, &ack); err != nil {
			return err
		}
		app.acknowledge(headers.GetString(larkws.HeaderTraceID), ack)
	default:
		return fmt.Errorf("unknown type %q", kind)
	}
	return nil
}
