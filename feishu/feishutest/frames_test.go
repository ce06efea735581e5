package feishutest_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	larkws "github.com/larksuite/oapi-sdk-go/v3/ws"

	ft "fcb/feishu/feishutest"
)

// dial opens a long connection without the SDK's client, which hides the frames.
func (b *bot) dial() *websocket.Conn {
	credentials := `{"AppID":` + quote(b.ID) + `,"AppSecret":` + quote(b.Secret) + `}`
	resp, err := http.Post(b.s.URL+larkws.GenEndpointUri, "application/json", strings.NewReader(credentials))
	equal(b.t, err, nil)
	defer resp.Body.Close()
	var endpoint larkws.EndpointResp
	equal(b.t, json.NewDecoder(resp.Body).Decode(&endpoint), nil)
	conn, upgraded, err := websocket.DefaultDialer.Dial(endpoint.Data.Url, nil)
	equal(b.t, err, nil)
	b.t.Cleanup(func() { _ = errors.Join(conn.Close(), upgraded.Body.Close()) })
	return conn
}

func readFrame(t *testing.T, conn *websocket.Conn) (larkws.Headers, string) {
	var frame larkws.Frame
	_, data, err := conn.ReadMessage()
	equal(t, errors.Join(err, frame.Unmarshal(data)), nil)
	return frame.Headers, string(frame.Payload)
}

func TestPong(t *testing.T) {
	b, _, _ := setup(t, ft.WithPingInterval(7*time.Second))
	b.SetCredentials("cli_fixture", "secret")
	conn := b.dial()
	equal(t, conn.WriteMessage(websocket.BinaryMessage, must(larkws.NewPingFrame(1).Marshal())), nil)
	headers, config := readFrame(t, conn)
	equal(t, headers.GetString("type"), "pong")
	contains(t, config, `"PingInterval":7`)
}

func TestSplitFrames(t *testing.T) {
	b, _, _ := setup(t, patient, ft.WithSplitEvents(1000))
	conn, long := b.dial(), strings.Repeat("长", 700)
	b.Emit("made.up_v1", long)
	var whole strings.Builder
	ids := map[string]bool{}
	for seq := range 3 {
		headers, part := readFrame(t, conn)
		equal(t, []int{headers.GetInt("seq"), headers.GetInt("sum")}, []int{seq, 3})
		ids[headers.GetString("message_id")] = true
		whole.WriteString(part)
	}
	equal(t, len(ids), 1)
	contains(t, whole.String(), `"event":"`+long+`"}`)
}

func TestFiftySocketsAtMost(t *testing.T) {
	b, _, _ := setup(t)
	for range 50 {
		b.dial()
	}
	b.WaitOnline()
	contains(t, b.socket(b.Secret, events()).Start(t.Context()).Error(), "514")
}
