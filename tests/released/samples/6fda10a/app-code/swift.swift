// An app's code, written against the released Swift export. It has to keep compiling.
import Foundation
#if canImport(FoundationNetworking)
import FoundationNetworking
#endif

enum App {
    static let mine = RetryPolicy(
        name: "Mine", maxRetries: 3, backoff: .exponential, baseDelayMs: 1000, multiplier: 2, maxDelayMs: 30000,
        jitter: .scale(min: 0.5, max: 1.5), onStatus: [503], onError: [.reset],
        retryAfter: .init(maxMs: 30000, combine: .max), unsafeMethods: .never, keyHeader: "Idempotency-Key",
        attemptMs: 10000, totalMs: nil,
        breaker: .init(failureThreshold: 3, window: nil, openMs: 30000, probes: 1, counts: .calls),
        budget: .init(maxTokens: 10, tokenRatio: 0.1), whenOffline: .retry, whenBackgrounded: .cancel
    )

    static let retriers = [
        Retrier(),
        Retrier(policy: .exported, send: Retrier.sending(), clock: RetryClock(), random: { 0.5 }, log: { print(describe($0)) }),
        Retrier(policy: mine, send: Retrier.sending(with: .shared, followRedirects: true)),
        Retrier(send: { _ in throw AttemptFailure(kind: .timeout, sent: false) }),
    ]

    // The policy is read without `await`.
    static func name(of retrier: Retrier) -> String { retrier.policy.name }

    static func use(_ retrier: Retrier, _ request: URLRequest) async throws -> String {
        await retrier.setOnline(true)
        await retrier.setForeground(true)
        let state: BreakerState? = await retrier.breakerState
        do {
            let (data, response) = try await retrier.data(for: request)
            return "\(data) \(response.statusCode) \(state == .open)"
        } catch let error as RetryError {
            return "\(error.outcome) \(error.reason == .budget) \(error.failure?.kind == .dns)"
        }
    }

    // A `switch` with no `default` stops compiling if a case, or a case's value, is added.
    static func describe(_ event: RetryEvent) -> String {
        switch event {
        case .attemptEnded(let attempt): "\(attempt.number) \(attempt.sent) \(attempt.waitMs ?? 0)"
        case .callEnded(let label, let outcome, let reason): "\(label) \(outcome) \(reason == nil)"
        case .breakerChanged(let state, let atMs): "\(state) \(atMs)"
        }
    }

    static func describe(_ policy: RetryPolicy) -> Double {
        switch policy.backoff {
        case .fixed, .incremental, .exponential: policy.baseDelayMs
        }
    }
}
