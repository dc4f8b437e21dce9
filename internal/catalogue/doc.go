// Package catalogue audits many servers: a durable queue, its workers, and the
// catalogue of their results, in one SQLite or PostgreSQL database.
//
// [DB.Submit] queues a [Spec], and [DB.Work] audits what is queued. A job ends
// with one [Result], or with an error and no verdict. [DB.Catalogue] pages through
// each server's current result. Whoever holds the publishing key calls [DB.Certify].
//
// Each open job has one ticket, which is a River job. River hands tickets out and
// retries them. A worker renews the tickets that it holds, and one that is not
// renewed is replaced by a new ticket. A job ends in a transaction that names its
// ticket, so a worker that was given up for lost can no longer touch it.
//
// A transaction locks rows in this order: job, ticket, server, result, totals.
package catalogue
