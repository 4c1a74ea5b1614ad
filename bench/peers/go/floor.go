package main

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// floor is no operator: it knows the benchmark's script, and sends the writes that the script makes necessary. It
// watches the parents to learn when, and has no cache, no watch of children, no log and no retry.
func floor(ctx context.Context, config *rest.Config, concurrency int) error {
	api, err := overHTTP1(config, concurrency)
	if err != nil {
		return err
	}
	parents, requests := make(chan struct{}, concurrency), make(chan struct{}, concurrency)
	send := func(write func() error) {
		requests <- struct{}{}
		defer func() { <-requests }()
		if err := write(); err != nil && ctx.Err() == nil {
			exit(err)
		}
	}
	handle := func(bundle *Bundle) {
		if bundle.Status.ObservedGeneration == bundle.Generation {
			return
		}
		go func() {
			parents <- struct{}{}
			defer func() { <-parents }()
			if bundle.Generation == 1 {
				var children sync.WaitGroup
				for index := range bundle.Spec.Children {
					children.Go(func() { send(func() error { return api.Create(ctx, childOf(bundle, index)) }) })
				}
				children.Wait()
			} else {
				send(func() error { return api.Update(ctx, childOf(bundle, 0)) })
			}
			bundle.ManagedFields = nil
			bundle.markReady()
			send(func() error { return api.Status().Update(ctx, bundle) })
		}()
	}
	if err := follow(ctx, api, handle); ctx.Err() == nil {
		return err
	}
	return nil
}

// overHTTP1 makes a client with a kept connection for each request in flight.
func overHTTP1(config *rest.Config, concurrency int) (client.WithWatch, error) {
	tls, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{TLSClientConfig: tls, MaxIdleConnsPerHost: concurrency + 1, DisableCompression: true}
	authenticated, err := rest.HTTPWrappersForConfig(config, transport)
	if err != nil {
		return nil, err
	}
	return client.NewWithWatch(config, client.Options{HTTPClient: &http.Client{Transport: authenticated}, FieldValidation: "Ignore"})
}

func follow(ctx context.Context, api client.WithWatch, handle func(*Bundle)) error {
	var list BundleList
	if err := api.List(ctx, &list); err != nil {
		return err
	}
	for i := range list.Items {
		handle(&list.Items[i])
	}
	ctrl.Log.Info("Starting workers")
	for version := list.ResourceVersion; ; {
		events, err := api.Watch(ctx, &BundleList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: version}})
		if err != nil {
			return err
		}
		for event := range events.ResultChan() {
			bundle, isBundle := event.Object.(*Bundle)
			if !isBundle {
				return fmt.Errorf("the watch failed: %v", event.Object)
			}
			version = bundle.ResourceVersion
			if event.Type != watch.Deleted {
				handle(bundle)
			}
		}
	}
}

func childOf(bundle *Bundle, index int) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       bundle.Namespace,
			Name:            bundle.childName(index),
			Labels:          maps.Clone(childLabels),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(bundle, groupVersion.WithKind("Bundle"))},
		},
		Data: bundle.childData(index),
	}
}
