// Collecting garbage stops every goroutine, and only a SIGURG stops one that makes no calls.
package main

// #include <time.h>
// __attribute__((noinline)) void in_c(void) {
//     for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
//         for (volatile int turn = 0; turn < 100000; turn++) {}
// }
import "C"

import (
	"fmt"
	"runtime"
	"time"
)

func main() {
	C.in_c()
	for spinner := 0; spinner < 2; spinner++ {
		go func() {
			for {
			}
		}()
	}
	for round := 0; round < 15; round++ {
		time.Sleep(time.Millisecond)
		runtime.GC()
	}
	fmt.Println("collected")
}
