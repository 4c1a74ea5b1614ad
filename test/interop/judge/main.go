// Command judge has Flux's status checkers and kstatus pass judgement on objects.
// It reads a JSON array of cases from standard input and prints an array of verdicts.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"

	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/fluxcd/pkg/runtime/conditions/check"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kerrors "k8s.io/apimachinery/pkg/util/errors"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

type testCase struct {
	Object   *unstructured.Unstructured `json:"object"`
	Negative []string                   `json:"negative"`
}

// Flux's errors carry no rule ids, so their texts are passed on.
type findings struct {
	Failures []string `json:"failures"`
	Warnings []string `json:"warnings"`
}

type verdict struct {
	Final      findings `json:"final"`
	InProgress findings `json:"inProgress"`
	Health     string   `json:"health"`
}

func texts(err error) []string {
	all := []string{}
	if err != nil {
		for _, each := range err.(kerrors.Aggregate).Errors() {
			all = append(all, each.Error())
		}
	}
	return all
}

func run(checker *check.Checker, object *unstructured.Unstructured) findings {
	checker.DisableFetch = true
	failures, warnings := checker.Check(context.Background(), conditions.UnstructuredGetter(object))
	return findings{texts(failures), texts(warnings)}
}

func health(object *unstructured.Unstructured) string {
	result, err := status.Compute(object)
	if err != nil {
		return "error: " + err.Error()
	}
	return result.Status.String()
}

func main() {
	var cases []testCase
	if err := json.NewDecoder(os.Stdin).Decode(&cases); err != nil {
		log.Fatal(err)
	}
	verdicts := make([]verdict, len(cases))
	for i, each := range cases {
		verdicts[i] = verdict{
			Final:      run(check.NewChecker(nil, &check.Conditions{NegativePolarity: each.Negative}), each.Object),
			InProgress: run(check.NewInProgressChecker(nil), each.Object),
			Health:     health(each.Object),
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(verdicts); err != nil {
		log.Fatal(err)
	}
}
