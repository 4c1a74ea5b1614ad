package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// updater compares with the cache, and writes only what differs.
type updater struct{ client.Client }

func (r updater) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var bundle Bundle
	if err := r.Get(ctx, request.NamespacedName, &bundle); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	for index := range bundle.Spec.Children {
		child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: bundle.Namespace, Name: bundle.childName(index)}}
		_, err := ctrl.CreateOrUpdate(ctx, r.Client, child, func() error {
			child.Labels = labels.Merge(child.Labels, childLabels)
			child.Data = bundle.childData(index)
			return ctrl.SetControllerReference(&bundle, child, r.Scheme())
		})
		if err != nil {
			return ctrl.Result{}, err
		}
	}
	before := bundle.DeepCopy().Status
	bundle.markReady()
	if equality.Semantic.DeepEqual(before, bundle.Status) {
		return ctrl.Result{}, nil
	}
	if err := r.Status().Update(ctx, &bundle); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	ctrl.LoggerFrom(ctx).Info("All children are ready", "generation", bundle.Generation)
	return ctrl.Result{}, nil
}

func tuned(ctx context.Context, config *rest.Config, concurrency int) error {
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Metrics: metrics.Options{BindAddress: "0"},
		Client: client.Options{
			FieldValidation: "Ignore",
			// Without it, the pass that follows a child's update may see the old status and write it a second time.
			Cache: &client.CacheOptions{EnableReadYourWritesConsistency: new(true)},
		},
		Cache: cache.Options{
			DefaultTransform: cache.TransformStripManagedFields(),
			ByObject:         map[client.Object]cache.ByObject{&corev1.ConfigMap{}: {Label: labels.SelectorFromSet(childLabels)}},
		},
	})
	if err != nil {
		return err
	}
	// A child that appears was made by a pass, or is in the first list, when every parent gets a pass anyway.
	notCreations := predicate.Funcs{CreateFunc: func(event.CreateEvent) bool { return false }}
	err = ctrl.NewControllerManagedBy(manager).
		For(&Bundle{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&corev1.ConfigMap{}, builder.WithPredicates(notCreations)).
		WithOptions(controller.Options{MaxConcurrentReconciles: concurrency}).
		Complete(updater{manager.GetClient()})
	if err != nil {
		return err
	}
	return manager.Start(ctx)
}
