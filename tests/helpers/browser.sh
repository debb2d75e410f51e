# shellcheck shell=bash
# Drives headless Chromium through its DevTools pipe, with real mouse and key events. Source it after harness.sh.
# All that the browser announces, such as requests and exceptions, is kept in ./browser.events.

start_browser() {
    local flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
        --disable-component-update --disable-sync --user-data-dir="$PWD/browser.data" --remote-debugging-pipe)
    [ "$(id -u)" != 0 ] || flags+=(--no-sandbox)
    mkfifo browser.in browser.out
    # It exits when the pipe closes, so a failed case leaves nothing running.
    chromium "${flags[@]}" about:blank 3<browser.in 4>browser.out >browser.log 2>&1 &
    browser=$!
    exec {to_browser}>browser.in {from_browser}<browser.out
    session=
    send Target.createTarget '{"url": "about:blank"}'
    send Target.attachToTarget "$(jq -c '.result + {flatten: true}' <<<"$reply")"
    session=", \"sessionId\": $(jq .result.sessionId <<<"$reply")"
    send Runtime.enable
    send Network.enable
    send Log.enable
    send Page.enable
}

stop_browser() {
    session=
    send Browser.close
    exec {to_browser}>&- {from_browser}<&-
    wait "$browser"
}

# receive PATTERN: leaves in $reply the next message that starts so.
receive() {
    while IFS= read -r -t 120 -d '' -u "$from_browser" reply; do
        [[ $reply != "$1"* ]] || return 0
        echo "$reply" >>browser.events
    done
    fail "Chromium did not answer: $(tail browser.log)"
}

# send METHOD [PARAMETERS]
send() {
    printf '{"id": 1, "method": "%s", "params": %s%s}\0' "$1" "${2:-"{}"}" "$session" >&"$to_browser"
    receive '{"id":1,'
    [[ $reply != '{"id":1,"error"'* && $reply != *'"exceptionDetails"'* ]] || fail "$*: $reply"
}

# evaluate EXPRESSION: prints its value once the page has been drawn, as text or as JSON.
evaluate() {
    local settled="new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn))).then(() => $1)"
    send Runtime.evaluate "$(jq -nc --arg code "$settled" '{expression: $code, awaitPromise: true, returnByValue: true}')"
    jq -rc .result.result.value <<<"$reply"
}

# set_screen WIDTH HEIGHT light|dark
set_screen() {
    send Emulation.setDeviceMetricsOverride "{\"width\": $1, \"height\": $2, \"deviceScaleFactor\": 1, \"mobile\": false}"
    send Emulation.setEmulatedMedia "{\"features\": [{\"name\": \"prefers-color-scheme\", \"value\": \"$3\"}]}"
}

open_page() {
    send Page.navigate "$(jq -nc --arg path "$PWD/$1" '{url: "file://\($path | split("/") | map(@uri) | join("/"))"}')"
    receive '{"method":"Page.loadEventFired"'
    evaluate ready >/dev/null
}

# point_in ELEMENT [X Y]: scrolls to what that expression gives, and prints a point in it, by default its middle.
point_in() {
    evaluate "{ const node = $1; node.scrollIntoView({block: 'nearest'}); const box = node.getBoundingClientRect();
        return '\"x\": ' + (box.x + box.width * ${2:-0.5}) + ', \"y\": ' + (box.y + box.height * ${3:-0.5}); }"
}

# mouse Moved|Pressed|Released|Wheel POINT [MEMBERS]
mouse() {
    send Input.dispatchMouseEvent "{\"type\": \"mouse$1\", $2${3:+, $3}}"
}

hover() {
    mouse Moved "$(point_in "$@")"
}

# drag POINT POINT
drag() {
    mouse Moved "$1"
    mouse Pressed "$1" '"button": "left", "buttons": 1, "clickCount": 1'
    mouse Moved "$2" '"button": "left", "buttons": 1'
    mouse Released "$2" '"button": "left", "clickCount": 1'
}

click() {
    local point
    point=$(point_in "$@")
    drag "$point" "$point"
}

press_key() {
    send Input.dispatchKeyEvent "{\"type\": \"keyDown\", \"key\": \"$1\"}"
    send Input.dispatchKeyEvent "{\"type\": \"keyUp\", \"key\": \"$1\"}"
}

# type_in ELEMENT TEXT: replaces what it holds.
type_in() {
    evaluate "{ $1.focus(); $1.select(); }" >/dev/null
    send Input.insertText "$(jq -nc --arg text "$2" '{text: $text}')"
}
