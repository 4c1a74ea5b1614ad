package main

import (
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var groupVersion = schema.GroupVersion{Group: "bench.trueup.dev", Version: "v1"}

var childLabels = map[string]string{"app.kubernetes.io/managed-by": "bench"}

type BundleSpec struct {
	Children int `json:"children"`
	Revision int `json:"revision"`
}

type BundleStatus struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
	ReadyChildren      int                `json:"readyChildren"`
}

type Bundle struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              BundleSpec   `json:"spec"`
	Status            BundleStatus `json:"status,omitempty"`
}

type BundleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Bundle `json:"items"`
}

func (b *Bundle) childName(index int) string {
	return fmt.Sprintf("%s-%d", b.Name, index)
}

func (b *Bundle) childData(index int) map[string]string {
	revision := 0
	if index == 0 {
		revision = b.Spec.Revision
	}
	return map[string]string{"index": strconv.Itoa(index), "revision": strconv.Itoa(revision)}
}

func (b *Bundle) markReady() {
	b.Status.ObservedGeneration = b.Generation
	b.Status.ReadyChildren = b.Spec.Children
	meta.SetStatusCondition(&b.Status.Conditions, metav1.Condition{
		Type:               "Ready",
		Status:             metav1.ConditionTrue,
		Reason:             "Succeeded",
		Message:            "All children are ready",
		ObservedGeneration: b.Generation,
	})
}

func addBundles(scheme *runtime.Scheme) {
	scheme.AddKnownTypes(groupVersion, &Bundle{}, &BundleList{})
	metav1.AddToGroupVersion(scheme, groupVersion)
}
