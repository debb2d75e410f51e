#!/bin/bash
# Rules and response files read the same however an editor or another system saved them.
source "$(dirname "$0")/../../helpers/renaming.sh"
need gcc iconv gzip

compile gcc lib.c -o 'thé lib.o'
compile gcc main.c
printf '%s\n' 'hot beta' 'cold pl*' 'keep marked' >rules
printf '%s\n' '"thé lib.o"' main.o --format=tsv >response

crlf() { sed 's/$/\r/'; }
only_cr() { tr '\n' '\r'; }
bom() { printf '\xef\xbb\xbf' && cat; }
utf16() { crlf | iconv -f UTF-8 -t UTF-16; }
utf16_big_unmarked() { iconv -f UTF-8 -t UTF-16BE; }
utf16_little_unmarked() { iconv -f UTF-8 -t UTF-16LE; }
utf16_big() { bom | utf16_big_unmarked; }
blanks() { sed 's/^/\t /; s/$/ \t\n/'; }
comments() { sed "s/^/# don't mind this\n/"; }
no_final_newline() { head -c -1; }
compressed() { gzip; }
compressed_and_padded() { utf16 | gzip && head -c 100 /dev/zero; }
compressed_in_parts() { while IFS= read -r line; do gzip <<<"$line"; done; }
marked_files_joined() { while IFS= read -r line; do bom <<<"$line"; done; }

hotcold classify -q -p a.prof --rules=rules @response >wanted
expect_match $'^hot\trule\t.*\tbeta\t' wanted
expect_match $'^cold\trule\t.*\tplain\t' wanted
expect_match $'\tmain.o$' wanted
for form in crlf only_cr bom utf16 utf16_big utf16_big_unmarked utf16_little_unmarked blanks comments \
    no_final_newline compressed compressed_and_padded compressed_in_parts marked_files_joined; do
    $form <rules >rules.$form
    $form <response >response.$form
    hotcold classify -q -p a.prof --rules=rules.$form @response.$form >got.$form
    expect_same got.$form wanted
done

refused() {
    expect_error "$1" hotcold classify -p a.prof main.o "$2"
}
head -c 25 rules.compressed >cut.gz
refused 'cut.gz: gzip: .*truncated' --rules=cut.gz
head -c -1 rules.utf16 >half
refused 'half: .*not valid UTF-16' --rules=half
iconv -f UTF-8 -t UTF-32 rules >wide
refused 'wide: .*UTF-32.*UTF-8' --rules=wide
iconv -f UTF-8 -t UTF-32BE rules >wide
expect_error 'wide: .*UTF-32.*UTF-8' hotcold show wide
printf 'h\0\0\330t\0' >lone-surrogate
refused 'lone-surrogate: .*not valid UTF-16' --rules=lone-surrogate
printf '"two\nlines"\n%s\n' "it's.o" >open-quote
refused 'open-quote:3: a quote is never closed' @open-quote
