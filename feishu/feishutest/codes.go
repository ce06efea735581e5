package feishutest

import (
	"fmt"
	"net/http"
	"time"
)

// Feishu's codes that a client has to tell apart.
const (
	CodeBadField        = 99992402
	CodeBadToken        = 99991663
	CodeNoScope         = 99991672
	CodeRateLimited     = 99991400 // per API and app
	CodeQuotaExhausted  = 99991403
	CodeBadSecret       = 10014
	CodeBadContent      = 230001
	CodeNotInChat       = 230002
	CodeRecalled        = 230011
	CodeTooFrequent     = 230020 // per chat, message or card
	CodeTooLong         = 230025
	CodeNoPermission    = 230027
	CodeAudit           = 230028
	CodeTooManyEdits    = 230072
	CodeBadCard         = 230099 // the cause is in the message, as "ErrCode: N"
	CodeCardTooLarge    = 200860
	CodeUUIDReused      = 200770
	CodeCardAlreadySent = 200780
	CodeClickPending    = 200810
	CodeStreamTimeout   = 200850
	CodeStreamClosed    = 300309
	CodeBadSequence     = 300317
)

const (
	codeBadCardPart = 11310 // several faults share it: the text tells them apart
	codeCardSyntax  = 200621
)

// Error is a refusal by Feishu.
type Error struct {
	Code  int
	Msg   string
	LogID string // what Feishu's support asks for

	status     int // of the HTTP response, if not the usual one for Code
	retryAfter time.Duration
	malformed  bool // a bug in the client, whatever the state of the tenant
}

func (e *Error) Error() string { return fmt.Sprintf("feishu code %d: %s", e.Code, e.Msg) }

func (e *Error) httpStatus() int {
	switch {
	case e.status != 0:
		return e.status
	case e.Code == CodeRateLimited, e.Code == CodeQuotaExhausted:
		return http.StatusTooManyRequests
	default:
		return http.StatusBadRequest
	}
}

func refuse(code int, format string, args ...any) *Error {
	return &Error{Code: code, Msg: fmt.Sprintf(format, args...)}
}

func malformed(format string, args ...any) *Error {
	e := refuse(CodeBadField, "field validation failed: "+format, args...)
	e.malformed = true
	return e
}

// inMessage reports a card's fault the way the message API does.
func (e *Error) inMessage() *Error {
	return refuse(CodeBadCard, "Failed to create card content, ext=ErrCode: %d; ErrMsg: %s; ", e.Code, e.Msg)
}
