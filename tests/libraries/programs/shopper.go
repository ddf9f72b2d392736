// The shopper, on Go's libraries. See tests/libraries/shoppers.py.
package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-resty/resty/v2"
	"github.com/hashicorp/go-retryablehttp"
)

type sender func(method, url, body string, headers map[string]string) (int, error)

func withRetryable(retries int, timeout time.Duration) sender {
	client := retryablehttp.NewClient()
	client.RetryMax, client.RetryWaitMin, client.Logger = retries, 50*time.Millisecond, nil
	client.HTTPClient.Timeout = timeout
	return func(method, url, body string, headers map[string]string) (int, error) {
		request, _ := retryablehttp.NewRequest(method, url, []byte(body))
		for name, value := range headers {
			request.Header.Set(name, value)
		}
		answer, err := client.Do(request)
		if err != nil {
			return 0, err
		}
		defer answer.Body.Close()
		_, err = io.ReadAll(answer.Body)
		return answer.StatusCode, err
	}
}

func withResty(retries int, timeout time.Duration) sender {
	client := resty.New().SetRetryCount(retries).SetTimeout(timeout)
	client.AddRetryCondition(func(r *resty.Response, err error) bool { return err != nil || r.IsError() })
	return func(method, url, body string, headers map[string]string) (int, error) {
		answer, err := client.R().SetHeaders(headers).SetBody(body).Execute(method, url)
		return answer.StatusCode(), err
	}
}

func main() {
	number := func(place int) int { value, _ := strconv.Atoi(os.Args[place]); return value }
	libraries := map[string]func(int, time.Duration) sender{"retryablehttp": withRetryable, "resty": withResty}
	send, exitCode := libraries[os.Args[1]](number(3), time.Duration(number(7))*time.Millisecond), 0
	for _, name := range strings.Split(os.Args[2], ",") {
		method, path, body, headers, result := "GET", "/cart", "", map[string]string{}, "failed"
		if name == "write" {
			method, path, body = "POST", "/orders", `{"item": "tea"}`
			if number(8) == 1 {
				headers["Idempotency-Key"] = fmt.Sprint("key-", time.Now().UnixNano())
			}
		}
		for attempt := 0; attempt < number(4) && result == "failed"; attempt++ {
			if attempt > 0 {
				waitMs := float64(number(5)) * math.Pow(float64(number(6)), float64(attempt-1))
				time.Sleep(time.Duration(waitMs) * time.Millisecond)
			}
			if status, err := send(method, os.Getenv("RETRYLAB_URL")+path, body, headers); err == nil && status < 400 {
				result = "worked"
			}
		}
		fmt.Println(name, result)
		if result == "failed" && !(number(9) == 1 && name == "write") {
			exitCode = 1
		}
	}
	os.Exit(exitCode)
}
