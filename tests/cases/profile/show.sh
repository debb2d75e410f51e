#!/bin/bash
# What show says of a profile.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/profiles.sh"

cp "$profiles"/{contexts,flat}.prof .
expect_status 0 hotcold show --top=2 contexts.prof
cat >wanted <<'END'
contexts.prof
  format:          text
  flags:           context-sensitive
  functions:       4
  records:         6
  call targets:    6
  counts:          7
  total count:     2900197
  largest count:   1000040
  hot threshold:   500000
  cold threshold:  5

  share  samples  entries  function
  51.7%  1500060   500020  next_token
  31.0%   900030   900030  peek
END
expect_same stdout wanted

# Each profile is shown apart. Names are demangled, and a GUID stands for a name that is unknown.
hotcold convert -q --md5 flat.prof -o md5.prof
expect_status 0 hotcold show flat.prof md5.prof
expect_equal "$(grep -c 'total count: *1814045$' stdout)" 2
expect_match ' 6000 +3000  ns::Table::find\(int\)$' stdout
expect_match " 6000 +3000  $(guid _ZN2ns5Table4findEi)\$" stdout

expect_status 0 hotcold show --hot-cutoff=50 --cold-count=7 flat.prof
expect_match 'hot threshold: *449000$' stdout
expect_match 'cold threshold: *7$' stdout
printf 'f:9:1\n 1: 9\n' | expect_status 0 hotcold show -
expect_match 'cold threshold: *9 \(not applied' stdout

expect_status 0 hotcold show --format=json --top=3 flat.prof md5.prof
need jq
expect_equal "$(jq -c '.profiles[0] | [.profile, .format, .flags, .total_count, .thresholds, .cutoffs[15]]' stdout)" \
    '["flat.prof","text",["flat"],1814045,{"hot":159960,"cold":4},{"cutoff":999999,"min_count":4,"counts":10}]'
expect_equal "$(jq -c '[.profiles[].hottest[2] | [.function, .demangled, .guid, .samples]]' stdout)" \
    "$(printf '[["_ZN2ns5Table4findEi","ns::Table::find(int)","%s",6000],[null,null,"%s",6000]]' \
        "$(guid _ZN2ns5Table4findEi)"{,})"

expect_error 'no profile given' hotcold show
expect_error 'absent.prof: cannot read' hotcold show flat.prof absent.prof
expect_no_match . stdout
