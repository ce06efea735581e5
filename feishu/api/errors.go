package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Error is a refusal by Feishu.
type Error struct {
	Status     int
	Code       int           `json:"code"`
	Msg        string        `json:"msg"`
	RetryAfter time.Duration `json:"-"`
	login      bool          // it was the bot's credentials that were refused
}

func (e *Error) Error() string {
	text := fmt.Sprintf("Feishu refused with code %d (HTTP %d)", e.Code, e.Status)
	switch {
	case e.login:
		return text + ": " + e.Msg + "; check appId, the secret and domain"
	case ClassOf(e) == Quota:
		return text + ": the tenant's monthly call quota is used up; upgrade the Feishu plan or wait for the next month, " +
			`and set monthlyCallBudget or "stream": "off" to spend less`
	case ClassOf(e) == Unreachable:
		return text + ": the bot may not write to this chat; check that it is a member, not muted, and available to the user"
	case ClassOf(e) == Scope:
		return text + ": the app lacks a scope; `fcb selftest --online` names it"
	}
	return text // Msg can quote the content that was refused
}

// Class sorts failures by what a sender can do about them.
type Class int

// Classes.
const (
	OK          Class = iota
	Transient         // the same call may work soon, or has worked without our knowing
	Quota             // nothing works until the month or the plan changes
	Blocked           // nothing works until someone mends the app
	Scope             // this kind of call is not granted
	Unreachable       // the bot may not write to this chat
	Gone              // the message that was referred to is recalled or deleted
	Audit             // the tenant's rules forbid the content
	Refused           // the same call will never work; one in another form may
)

// Codes that callers tell apart.
const (
	CodeEntitySent    = 200780 // a CardKit card can be sent only once
	CodeStaleSequence = 300317
	codeCardFault     = 230099 // the real code is in Msg
)

// ClassOf classifies the result of a call.
func ClassOf(err error) Class {
	e, refused := errors.AsType[*Error](err)
	switch {
	case err == nil:
		return OK
	case !refused:
		return Transient
	case e.Code == 99991403:
		return Quota
	case e.Status == http.StatusRequestEntityTooLarge:
		return Refused
	case e.Status >= http.StatusInternalServerError, e.Status == http.StatusTooManyRequests, e.Code == 0:
		return Transient
	case e.login:
		return Blocked
	}
	switch e.Code {
	case 99991400, 230020, 230049, 200810, 99991661, 99991663, 99991668: // too fast, being sent, being clicked, token
		return Transient
	case 230006, 99991401, 99991662, 99991673: // the bot, this address or the app is disabled
		return Blocked
	case 99991672, 230027:
		return Scope
	case 230002, 230013, 230018, 230035, 230053, 232009:
		return Unreachable
	case 230011, 230019, 230110, 231003:
		return Gone
	case 230022, 230028:
		return Audit
	}
	return Refused
}

// CodeOf returns Feishu's code for a failure, or 0.
func CodeOf(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return 0
}

// RetryAfter returns how long Feishu asked us to wait, or 0.
func RetryAfter(err error) time.Duration {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.RetryAfter
	}
	return 0
}

func isBadToken(err error) bool {
	code := CodeOf(err)
	return code == 99991661 || code == 99991663 || code == 99991668
}

func asLoginError(err error) error {
	if e, ok := errors.AsType[*Error](err); ok && ClassOf(e) == Refused {
		e.login = true
	}
	return err
}

// refusal returns the error that a response stands for, if any.
func refusal(status int, header http.Header, body []byte) error {
	var e Error
	if json.Unmarshal(body, &e) == nil && e.Code == 0 && status == http.StatusOK {
		return nil
	}
	e.Status = status
	if seconds, err := strconv.Atoi(header.Get("x-ogw-ratelimit-reset")); err == nil {
		e.RetryAfter = time.Duration(min(seconds, 60)) * time.Second
	}
	if _, inner, ok := strings.Cut(e.Msg, "ErrCode: "); ok && e.Code == codeCardFault {
		_, _ = fmt.Sscanf(inner, "%d", &e.Code) // if it is no number, the outer code stands
	}
	return &e
}
