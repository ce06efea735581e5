package apicompat

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
)

// complaint is what a provider's error says.
type complaint struct {
	status   int // zero if unknown
	messages []string
	codes    []string // its codes, types and other details, each as key=value
}

func readComplaint(status int, body []byte) complaint {
	c := complaint{status: status}
	if jx.Valid(body) && !tooDeep(body) {
		c.decode(inspect(body))
	}
	if plain := strings.TrimSpace(string(body)); len(c.messages) == 0 && plain != "" {
		c.messages = []string{plain}
	}
	return c
}

// complaintIn finds a provider's complaint in Codex's account of it.
func complaintIn(message string) complaint {
	var c complaint
	if found := compile(`(?:HTTP|status:?) (\d{3})\b`).FindStringSubmatch(message); found != nil {
		c.status, _ = strconv.Atoi(found[1])
	}
	message, _, _ = strings.Cut(message, ", url: ")
	if start := strings.IndexByte(message, '{'); start >= 0 {
		if body := inspect([]byte(message[start:])).raw(); body != nil {
			c.decode(inspect(body))
		}
		if len(c.messages) > 0 {
			message = message[:start]
		}
	}
	c.messages = append(c.messages, message)
	return c
}

func (c *complaint) decode(d *decoder) {
	switch d.Next() {
	case jx.String:
		if message := d.string(); message != "" {
			c.messages = append(c.messages, message)
		}
	case jx.Array:
		for range d.array {
			c.decode(d)
		}
	default:
		for key := range d.object {
			switch name := string(key); name {
			case "error", "errors", "message", "msg", "detail", "base_resp", "status_msg", "metadata", "raw", "choices":
				c.decode(d)
			case "loc": // the field that a validation error is about
				c.messages = append(c.messages, string(d.raw()))
			case "code", "type", "status", "status_code":
				c.codes = append(c.codes, "code="+strings.Trim(string(d.raw()), `"`))
			case "param", "details", "resets_at", "resets_in_seconds":
				c.codes = append(c.codes, name+"="+strings.Trim(string(d.raw()), `"`))
			default:
				d.skip()
			}
		}
	}
}

func (c complaint) message() string { return strings.ToValidUTF8(strings.Join(c.messages, ": "), "?") }

// said is the whole complaint as one line in lower case, for patterns to match:
// the message, the codes, then "status=400".
func (c complaint) said() string {
	const enough = 4000
	line := shorten(c.message(), enough) + " " + shorten(strings.Join(c.codes, " "), enough) + " status=" + strconv.Itoa(c.status)
	return strings.Join(strings.Fields(strings.ToLower(line)), " ")
}

func shorten(s string, longest int) string {
	if len(s) <= longest {
		return s
	}
	return strings.ToValidUTF8(s[:longest], "") + "…"
}

// likelyStatus guesses the HTTP status that an error would have had.
func (c complaint) likelyStatus() int {
	for _, pair := range c.codes {
		code := strings.TrimPrefix(pair, "code=")
		switch n, _ := strconv.Atoi(code); {
		case n >= 400 && n < 600:
			return n
		case n == 1004 || n == 2049 || containsAny(code, "authentication", "invalid_api_key"): // MiniMax's own numbers, here and below
			return http.StatusUnauthorized
		case n == 2013 || n == 1026 || n == 1027 || containsAny(code, "invalid_request", "invalid_parameter", "not_found"):
			return http.StatusBadRequest
		}
	}
	return http.StatusBadGateway
}
