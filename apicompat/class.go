package apicompat

import (
	"strings"
	"time"
)

// Class is the kind of trouble that a provider is in.
type Class int

// The classes of failure.
const (
	Other            Class = iota
	Spent                  // credit, a plan or a usage limit is used up
	Throttled              // too much was asked in too short a time
	Outage                 // unreachable, 5xx, overloaded, or a reply that was cut or garbled
	Overflow               // the history is too long for the model
	NoImages               // the model takes no images
	BadImage               // it takes images, but not this one
	ForeignReasoning       // OpenAI refuses reasoning that another provider wrote
)

// classes has what each class is called, and the code that makes Codex do the right thing.
var classes = [...]struct{ name, code string }{
	Other:            {"refused", CodeFatal},
	Spent:            {"allowance spent", CodeFatal}, // Codex's own code would hide the provider's message
	Throttled:        {"throttled", CodeRateLimit},
	Outage:           {"outage", CodeTransient},
	Overflow:         {"overflow", CodeOverflow},
	NoImages:         {"no images", CodeFatal},
	BadImage:         {"bad image", CodeFatal},
	ForeignReasoning: {"foreign reasoning", CodeFatal},
}

func (c Class) String() string { return classes[c].name }

// label marks a message whose words alone do not show its class.
func (c Class) label() string { return " [" + c.String() + "]" }

func (c Class) isLimit() bool { return c == Spent || c == Throttled }

// lasting counts a throttle as spent if it lasts too long to hold a turn for.
func (c Class) lasting(wait time.Duration) Class {
	const longestThrottle = 5 * time.Minute
	if c == Throttled && wait > longestThrottle {
		return Spent
	}
	return c
}

// Fragments of the patterns below.
const (
	usedUp  = `(exhausted|depleted|used up|expired|ended|exceeded|reached|insufficient|too low|not enough|run out|overdue|lapsed|inactive|no longer|not active)`
	tooMuch = `(exceed|too (long|large|big|many)|(longer|larger|bigger|greater|more) than|(over|above|beyond) (the|limit|max)|overflow|not fit)`
	picture = `(image|picture|photo|\bvision\b|visual|multi.?modal|\bvlm\b|mmproj|图片|图像|多模态|视觉)`
	busy    = `overloaded|at capacity|capacity is unavailable|high (demand|load)|temporarily unavailable|server is busy|繁忙|负载`

	// badGeneration is the model's own slip, which another try seldom repeats. The message may quote anything that it wrote.
	badGeneration = `tool_use_failed|output_parse_failed|json_validate_failed|failed_generation|malformed.function.call|` +
		`(parse|parsing) tool call|tool call validation failed|(model|generated).{0,20}(invalid|malformed) (tool|function) call`
)

// symptoms tell the class from what [complaint.said] returns. The first match
// decides: providers misuse statuses and one another's words, so what is
// specific comes before what is vague.
var symptoms = [...]struct {
	class   Class
	pattern string
}{
	{ForeignReasoning, `invalid_encrypted_content|encrypted.content.{0,200}(verified|decrypted)|input\[\d+\]\.content.{0,20}array too long|` +
		`input\[\d+\]\.content.*array_above_max_length|item with id .rs_|begins with .rs|type .reasoning. was provided without`},

	{Outage, badGeneration},
	// Codex words a reply that stopped at its limit as if the stream had been cut.
	{Other, `incomplete response returned`},

	// Money. The numbers, here and below, are GLM's and MiniMax's.
	{Spent, `status=402|code=(1113|1304|1308|1309|1310|1008|2056)\b|arrear|payment.required|good standing|accountoverdue|billing.(hard.)?limit|` +
		`spend(ing)?.(cap|limit)|(insufficient|not enough|out of|\bno|negative|used all)[\w ]{0,20}(balance\b|credit|funds)|余额不足|餘額不足|欠费|结清|残高`},
	// A limit over hours or more.
	{Spent, `per.?(day|week|month)|\b(tpd|rpd)\b|(daily|weekly|monthly|\bweek|\bmonth|\bhour(ly)?|\b\d ?h)\b[\w -]{0,24}(limit|quota|allowance|cap\b|budget)|` +
		`(limit|quota|allowance).{0,24}(today|this (week|month|billing))|free allocated quota|` +
		`(每[日天周月]|[今当单]日|本[周月]|小时).{0,16}(上限|限额|额度|配额|限制|用完|用尽)`},
	// A limit that clears by itself, even if it is called a quota or comes with an offer.
	{Throttled, `per.?(min|sec)|\b([tr]pm|qp[sm]|[tr]ps)\b|(/ ?|\bin (1|one|a) )min(ute)?\b|#(token|rate)-limit|concurren|allocated quota|ratequota|allocationquota|` +
		`resource has been exhausted|(retry|again) (in|after) \d\d?(\.\d+)? ?(ms|s|seconds?)\b.*status=429|code=(1302|1303|1305|1002|1041)\b|` +
		`too frequent|每分钟|每秒|并发|频率|频繁|请求[太过]快|限流|速率`},
	{Overflow, `context.(length|window|size).{0,12}exceed|exceed.{0,40}context.(length|window|size)|maximum context`},
	// A plan or a quota.
	{Spent, `usage.?(limit|cap)|insufficient.(user.)?quota|quota.{0,30}` + usedUp + `|` + usedUp + `.{0,30}quota|allowance|used up|key limit|` +
		`(out of|no remaining) (quota|tokens|usage)|(exhausted|depleted) (\w+ ){0,3}(credits?|balance)|hit your limit|expired (\w+ )?(plan|subscription)|` +
		`\b(balance|wallet|credits?|budget|subscription|plan|trial|package|membership|free.tier)( \w+){0,5} (is empty|` + usedUp + `)|` +
		`(top.up|recharge|renew) your|no (active|valid) (\w+ )*(plan|subscription)|upgrade to plus|余额|充值|续费|续订|使用上限|` +
		`(套餐|订阅|会员|资源包|试用|额度|配额|額度|积分|用量|次数).{0,12}(过期|過期|到期|失效|不足|用完|用尽|耗尽|上限)`},
	{Throttled, `rate.?limit|too many requests|throttl|slow down`},

	{Overflow, `context.(length|window|size|limit)|code=1261\b|maximum (model|prompt|input|sequence) length|model token limit|range of input length|` +
		`reduce the length of the|\d ?([km]|[km]?.tokens?( of)?) context|inputs. tokens \+|max (message|input|prompt) tokens|` +
		`context is full|(大于|超出|超过)模型的?最大 ?(长度|token)|max_seq_len|max_model_len|\bn_ctx|上下文.{0,12}(长|超|限|满)|コンテキスト`},
	{Throttled, `status=429`},
	{Outage, `(deadline exceeded|took too long|timeout|timed out|超时).*status=(5|408)|status=(504|529)`},

	{Overflow, picture + `.{0,40}tokens.{0,20}` + tooMuch},
	// A picture that is broken or too big says nothing about the model.
	{BadImage, picture + `.{0,60}(` + tooMuch + `|small|decod|corrupt|download|dimension|pixel|\bsize\b|\bformats?\b|` +
		`not valid|\binvalid\b|base64|broken|malformed|resolution|policy|safety|过大|格式|类型|解析|尺寸|违规).*status=(4|0)|\bmime|media.?type|` +
		`(image/|\b)(png|jpe?g|gif|webp|bmp|tiff|svg|heic)\b.{0,40}(support|allow)|(support|allow).{0,60}\b(png|jpe?g|gif|webp|bmp|tiff|svg|heic)\b|` +
		`(animated|empty|multiple|more than \w+|remote|many|most [1-9]\d*|\bthis|not a valid) image|image (urls?|type|mode)\b|` +
		`(url|file|data|input|content) is not an image|[该此]图片`},
	{NoImages, `((\bnot|n['’]t|cannot|\bno) (\w+ ){0,3}(support|accept|take|allow|handle|have)s?|model (cannot|can['’]t) (process|read|see|view)|takes no|\bnot an?|lacks|unknown variant|missing data|` +
		`(unsupported|invalid|unknown) (\w+ )?(type|part|modality)|不支持|不具备|模型无法)[^.]{0,40}` + picture + `|` +
		picture + `[\w'"\x60]*( \w+){0,4} (not (\w+ )?(supported|allowed|enabled|accepted)|unsupported|only supported|disabled)|no ` + picture + ` (support|input)|` +
		`(图片|图像|多模态).{0,8}不支持|mmproj|text.only|only (supports? |accepts? )?text|纯文本|仅支持文本|most 0 image|` +
		`content(\.\d+|\[\d*\])?\.type|\bcontent.{0,30}must be a string`},

	{Outage, `status=503`},

	// The size of the reply, of a tool or of a setting is nothing that a shorter history mends.
	{Other, `(max_(completion_|output_|new_)?tokens|\btools?\b|tool_call|\bfunctions?\b|cache_key|temperature|top_p)[^+]{0,40}` + tooMuch +
		`.*status=(400|422|0)|too many tools|input should be`},
	{Overflow, `status=413|(prompt|input|message|request|conversation|history|payload|body|token|text|sequence)s?(\b|_(tokens|length|size))[^:]{0,50}` + tooMuch + `|` +
		tooMuch + `.{0,40}(tokens|token limit|request body|(input|prompt|request|message) (length|size|limit))|maximum number of tokens|` +
		`(prompt|input|message).{0,40}(less than|fewer than|at most|<=).{0,20}(tokens|bytes)|(reduce|shorten) (the |your )?(prompt|input|message|conversation)|` +
		`string_above_max_length|(request|payload|input|prompt)_too_(large|long)|超长|(输入|请求体|内容|消息|文本|对话|提示词|tokens?|长度).{0,16}(过长|太长|过大|超过|超出|超限)`},

	{Outage, `status=(5\d\d|408|409)|` + busy},
	// Codex's own words, which come without a status.
	{Outage, `(stream disconnected|error sending request|connection (failed|refused|reset|closed)|timed out|reading the server response).*status=0`},
}

func classify(said string) Class {
	for _, symptom := range symptoms {
		if matches(symptom.pattern, said) {
			return symptom.class
		}
	}
	return Other
}

// Diagnosis is what the message of a failed turn tells.
type Diagnosis struct {
	Class  Class
	Resets time.Time // zero unless the message says when the limit resets
}

// Diagnose reads the message of a turn that Codex has failed: the gateway's, a
// Responses provider's in Codex's wrapping, or Codex's own. Codex gives times
// of day in its own zone, which now must be in.
func Diagnose(message string, now time.Time) Diagnosis {
	said := complaintIn(message).said()
	resets := resetTime(said, now)
	class, found := labelled(message)
	if !found {
		class = classify(said).lasting(resets.Sub(now))
	}
	if !class.isLimit() {
		return Diagnosis{Class: class}
	}
	return Diagnosis{class, resets}
}

// labelled returns the class whose label comes last in message.
func labelled(message string) (class Class, found bool) {
	last := -1
	for candidate := range Class(len(classes)) {
		if at := strings.LastIndex(message, candidate.label()); at > last {
			class, last = candidate, at
		}
	}
	return class, last >= 0
}
