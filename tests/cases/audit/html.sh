#!/bin/bash
# The HTML page in a real browser: markup in names, hover, zoom, sort, search, and 176,000 functions.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
. "$root/tests/helpers/audit.sh"
. "$root/tests/helpers/browser.sh"
need gcc jq chromium

text_of() {
    evaluate "document.querySelector('$1').innerText"
}
button() {
    echo "[...document.querySelectorAll('button')].find(button => button.textContent === '$1')"
}
listed() {
    evaluate "[...byId('rows').children].slice(0, $1).map(row => row.firstChild.textContent).join(' | ')"
}
expect_tooltip() {
    expect_equal "$(evaluate "byId('tooltip').hidden")" false
    expect_match "$1" <(text_of '#tooltip' | paste -sd' ')
}
map="[...document.querySelectorAll('.detail')].at(-1)"
range() {
    evaluate "$map.parentNode.querySelector('.hint').textContent"
}

# The map has 12 rows, so each KiB of this text is one row.
script='</script><script>window.hacked=1</script>'
image="<img/src=x/onerror=window.hacked=1>&amp;\"'@data@<!--<script>"
lay_out new first:1024 second:2048 third:1024 idle:8192
lay_out old first:1024 idle:8192 second:2048 third:1024
for file in new old; do
    objcopy --redefine-sym "first=$script" --redefine-sym "second=$image" --redefine-sym third=_Z1fIiEvT_ \
        --rename-section '.text=<u>text' $file "<b>$file"
done
profile "$script:5000" "$image:3000" _Z1fIiEvT_:2000 '<b>gone</b>:100' >p
hotcold audit -p p --hot-count=1000 --baseline='<b>old' --format=html -o small.html '<b>new'

start_browser
set_screen 1300 900 light
open_page small.html
expect_equal "$(text_of h1)" 'Well placed: hot code covers 1 page of 4 KiB and needs 1 (spread 1.00).'
expect_equal "$(evaluate document.title)" '<b>new: hotcold audit'
expect_match '<b>gone</b>' <(text_of '#gone')
expect_match '<u>text' <(text_of '#totals')
expect_equal "$(evaluate "[...document.querySelectorAll('.map b')].map(label => label.textContent)")" \
    '["Before: <b>old","After: <b>new"]'
expect_equal "$(listed 9)" "$script | $image | void f<int>(int) | idle"

# What is drawn: the busy first row is bright, and the idle last one dark.
red_at() {
    evaluate "$map.getContext('2d').getImageData($map.width - 20, $map.height * $1, 1, 1).data[0]"
}
(($(red_at 0.04) > 200 && $(red_at 0.96) < 60)) || fail "the map does not show the heat"

hover "$map" 0.5 0.04
expect_tooltip "^$script hot, 50.00% of the samples 1,024 bytes at 0x200000 in <u>text"
hover "$map" 0.5 0.2
expect_tooltip "^$image hot, 30.00%"
hover "byId('curve')"
expect_tooltip '^[0-9]+% of the samples before: 1 page after: 1 page fewest possible: 1 page'

expect_equal "$(range)" '12 KiB from 0x200000'
click "$map" 0.5 0.29
expect_match '^2 KiB from 0x200b' <(range)
press_key -
expect_match '^4 KiB' <(range)
mouse Wheel "$(point_in "$map")" '"deltaX": 0, "deltaY": -60, "modifiers": 2'
expect_match '^2.2 KiB' <(range)
click "$(button 'Whole text')"
drag "$(point_in "$map" 0.5 0.04)" "$(point_in "$map" 0.5 0.29)"
expect_match '^3 KiB from 0x200(1f|20)' <(range)
click "$(button 'Hot code')"
expect_equal "$(range)" '4 KiB from 0x200000'

click "$(button Bytes)"
expect_equal "$(listed 2)" "idle | $image"
click "$(button Bytes)"
expect_equal "$(listed 2)" "$script | void f<int>(int)"
click "$(button Neutral)"
expect_equal "$(listed 9)" idle
click "$(button All)"
type_in "byId('search')" '<IMG onerror'
expect_equal "$(listed 9)" "$image"
type_in "byId('search')" '(int)'
expect_equal "$(listed 9)" 'void f<int>(int)'
expect_match 0x200c00 <(text_of '#rows')
click "$(button Before)"
expect_match 0x202c00 <(text_of '#rows')
hover "byId('rows').firstChild.firstChild"
expect_tooltip '_Z1fIiEvT_'
expect_equal "$(evaluate "[window.hacked, document.querySelectorAll('img, u, #gone b').length, document.scripts.length]")" \
    '[null,0,2]'

# As many functions as a compiler has, with long names.
awk 'BEGIN { srand(1); print ".text"
    for (i = 0; i < 176000; i++) {
        name = sprintf("_ZN5clang12_GLOBAL__N_118TreeTransform%05dINS_4SemaEE16Visit%06dx%04xEPKNS_4ExprERj", i / 40, i,
                       rand() * 65536)
        size = 16 + int(rand() * 60)
        printf ".type %s,%%function\n%s: .zero %d\n.size %s,%d\n", name, name, size, name, size
        if (i % 17 == 0) printf "%s:%d:1\n 1: %d\n", name, i + 1, i + 1 >"large.prof"
    } }' | as --noexecstack -o large.o
ld.bfd -e 0 large.o -o large
hotcold audit -p large.prof --baseline=large --format=html -o large.html large
[ "$(wc -c <large.html)" -le 10000000 ] || fail "the page has $(wc -c <large.html) bytes"

open_page large.html
expect_match '^176,000\.' <(text_of '#row-count')
expect_match '::Visit175984x' <(listed 1)
[ "$(evaluate "document.querySelectorAll('*').length")" -lt 1000 ] || fail "rows that are out of sight exist"
hover "$map"
expect_tooltip 'busiest of [0-9]+ functions'
for _ in 1 2 3 4; do
    click "$map"
done
hover "$map"
expect_tooltip '::Visit09[0-9]{4}x.* bytes at 0x'
click "$(button Address)"
expect_match '::Visit000000x' <(listed 1)
evaluate "byId('scroller').scrollTop = 1e9" >/dev/null
expect_match '::Visit175999x' <(listed 99)
type_in "byId('search')" visit123456x
expect_match '^1 of 176,000' <(text_of '#row-count')
click "byId('rows').firstChild"
evaluate "scrollTo({top: 0, behavior: 'instant'})" >/dev/null
hover "$map" 0.001 0.51
expect_tooltip '::Visit123456x'

set_screen 360 800 dark
expect_equal "$(evaluate 'document.documentElement.scrollWidth <= document.documentElement.clientWidth')" true
stop_browser

expect_no_match 'Runtime.exceptionThrown|"level":"error"' browser.events
expect_equal "$(jq -r '.params.request.url // empty | select(startswith("data:") | not) | sub(".*/"; "")' browser.events |
    paste -sd' ')" 'small.html large.html'
