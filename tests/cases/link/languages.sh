#!/bin/bash
# hotcold-cc as the linker of Go, Ada and OCaml.
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"
need go gnatmake ocamlopt
export HOTCOLD_OPTIONS="--check -p $PWD/app.prof --log=$PWD/link.log"

# expect_laid_out PROGRAM OUTPUT
expect_laid_out() {
    expect_match 'checked by address' link.log
    expect_equal "$("$1" | xargs)" "$2"
    rm link.log
}

cat >main.go <<'END'
package main

// __attribute__((noinline)) int busy(int x) { return x * 3; }
import "C"
import "os"

func main() { os.Stdout.Write([]byte{byte('0' + C.busy(2))}) }
END
echo 'busy 1000' >app.prof
GOCACHE=$cache_dir/go GOPATH=$PWD/go GOFLAGS='' GOPROXY=off go build -ldflags='-linkmode=external -extld=hotcold-cc' -o from-go main.go
expect_laid_out ./from-go 6

echo 'with Ada.Text_IO; procedure Hello is begin Ada.Text_IO.Put_Line ("ada"); end Hello;' >hello.adb
echo '_ada_hello 1000' >app.prof
gnatmake -q -ffunction-sections hello.adb -largs --LINK=hotcold-cc
expect_laid_out ./hello ada

# The collector and the comparison of closures look code up between the runtime's markers.
cat >work.ml <<'END'
let[@inline never] rec busy n = if n = 0 then [] else n :: busy (n - 1)
let () = print_int (List.length (Marshal.from_string (Marshal.to_string busy [Marshal.Closures]) 0 100000))
END
ocamlopt -function-sections -c work.ml
nm --defined-only --format=just-symbols work.o | grep busy >app.prof
ocamlopt -function-sections -cc hotcold-cc work.cmx -o from-ocaml
expect_laid_out ./from-ocaml 100000
