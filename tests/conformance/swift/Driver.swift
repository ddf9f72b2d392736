// Runs the exported code.
//
//     scripted                           plays cases from standard input, and prints their events
//     wire MODE                          the same, over sockets; MODE is "default" or "own-session"
//     load                               gives RetryPolicy.fromJson each file on standard input
//     classify                           throws each error on standard input from an attempt
//     call MODE POLICY_FILE METHOD URL   makes one call, and prints its events
//
// A URL that starts with "/" follows RETRYLAB_URL.
import Foundation
#if canImport(FoundationNetworking)
import FoundationNetworking
#endif
import Synchronization

struct Case: Decodable {
    struct Answer: Decodable {
        let status: Int?, error: String?, sent: Bool, headers: [String: String], body: Data, afterMs: Double
    }
    struct Step: Decodable { let atMs: Double, hook: String, value: Setting }
    enum Setting: Decodable {
        case flag(Bool), policy(RetryPolicy)

        init(from decoder: any Decoder) throws {
            self = if let flag = try? Bool(from: decoder) { .flag(flag) } else { try .policy(.fromJson(String(from: decoder))) }
        }
    }
    struct Script: Decodable {
        var answers: [Answer] = [], method: String, startMs = 0.0, cancelAtMs: Double? = nil
        var key: String? = nil, apiKey: String? = nil, url: String, origin = ""
    }
    var policy: String, epochMs = 0.0, endMs = 0.0, draws: [Double], steps: [Step] = [], calls: [Script]
    var followRedirects = true, timed = false
}

let breaksRule = ProcessInfo.processInfo.environment["BREAK_A_RULE"] != nil
let cancelsSlowly = ProcessInfo.processInfo.environment["CANCEL_SLOWLY"] != nil

struct PolicyFile: Decodable { let content: Data, literal: Int?, inFull: String? }
struct ThrownError: Decodable { let domain: String, code: Int, streamCode: Int? }

struct Event: Encodable {
    var type: String
    var label, name, key, error, outcome, reason, state, returned, failedBody, field, message: String?
    var number, status: Int?
    var sent, same: Bool?
    var startMs, endMs, waitMs, atMs: Double?
}

/// Runs every task on the caller's thread, and jumps to the next timer when none is ready.
final class VirtualTime: TaskExecutor, @unchecked Sendable {
    private(set) var nowMs = 0.0
    private var ready: [UnownedJob] = []
    private var timers: [(atMs: Double, wake: AsyncStream<Void>.Continuation)] = []

    func enqueue(_ job: consuming ExecutorJob) { ready.append(UnownedJob(job)) }

    func sleep(until ms: Double) async throws {
        let alarm = AsyncStream<Void> { timers.append((max(ms, nowMs), $0)) }
        for await _ in alarm {}
        try Task.checkCancellation()
    }

    func run() {
        while true {
            while !ready.isEmpty { ready.removeFirst().runSynchronously(on: asUnownedTaskExecutor()) }
            guard let next = timers.indices.min(by: { timers[$0].atMs < timers[$1].atMs }) else { return }
            let timer = timers.remove(at: next)
            nowMs = timer.atMs
            timer.wake.finish()
        }
    }
}

final class Play: Sendable {
    let events = Mutex<[Event]>([])
    private let attemptsMade = Mutex<[Int: Int]>([:])
    private let drawsMade = Mutex(0)
    private let play: Case
    private let clock: RetryClock
    private let time: VirtualTime?
    private let policy: RetryPolicy

    init(_ play: Case, on time: VirtualTime?) throws {
        policy = try .fromJson(play.policy)
        self.play = play
        self.time = time
        clock = time.map { time in
            RetryClock(
                nowMs: { time.nowMs },
                date: { Date(timeIntervalSince1970: (play.epochMs + time.nowMs) / 1000) },
                sleepUntil: { try await time.sleep(until: $0) }
            )
        } ?? RetryClock()
    }

    private func note(_ event: Event) { events.withLock { $0.append(event) } }

    private func draw() -> Double {
        drawsMade.withLock { made in
            made += 1
            return play.draws[(made - 1) % play.draws.count]
        }
    }

    private func log(_ event: RetryEvent) {
        switch event {
        case .attemptEnded(let it):
            note(Event(
                type: "attempt", label: it.label, error: it.error.map { "\($0)" }, failedBody: it.failedBody, number: it.number,
                status: it.status, sent: it.sent, startMs: it.startMs, endMs: it.endMs, waitMs: it.waitMs
            ))
        case .callEnded(let label, let outcome, let reason):
            note(Event(type: "call", label: label, outcome: "\(outcome)", reason: reason.map { "\($0)" }, endMs: clock.nowMs()))
        case .breakerChanged(let state, let atMs):
            note(Event(type: "breaker", state: "\(state)", atMs: atMs))
        }
    }

    /// The scripted network, which throws as URLSession would.
    private func answer(_ request: URLRequest) async throws -> Retrier.Reply {
        let url = request.url!
        note(Event(type: "request", label: url.path, key: request.value(forHTTPHeaderField: policy.keyHeader)))
        let index = Int(url.lastPathComponent)!
        let number = attemptsMade.withLock { $0[index, default: 0] += 1; return $0[index]! }
        let answers = play.calls[index].answers
        let answer = answers[min(number, answers.count) - 1]
        do {
            try await clock.sleepUntil(clock.nowMs() + answer.afterMs)
        } catch {
            // Unlike URLSession, the script knows whether an attempt that is cut off was sent.
            throw answer.sent ? URLError(.cancelled) : AttemptFailure(kind: .timeout, sent: false)
        }
        let codes: [String?: URLError.Code] = [
            "dns": .cannotFindHost, "connect": .cannotConnectToHost, "tls": .serverCertificateUntrusted,
            "timeout": .timedOut, "reset": .networkConnectionLost,
        ]
        if let code = codes[answer.error] { throw URLError(code) }
        return (answer.body, HTTPURLResponse(url: url, statusCode: answer.status!, httpVersion: nil, headerFields: answer.headers)!)
    }

    private func call(_ index: Int, with retrier: Retrier, keyInSession: Bool) async {
        let script = play.calls[index]
        var request = URLRequest(url: URL(string: script.url.isEmpty ? "\(script.origin)/\(index)" : script.url)!)
        request.httpMethod = script.method
        if script.method == "POST" { request.httpBody = Data(#"{"amount": 12}"#.utf8) }
        request.setValue(script.key, forHTTPHeaderField: retrier.policy.keyHeader)
        request.setValue(keyInSession ? nil : script.apiKey, forHTTPHeaderField: "X-Api-Key")
        let reply = try? await retrier.data(for: request)
        note(Event(type: "call", label: "/\(index)", returned: reply.map { String(decoding: $0.data, as: UTF8.self) }))
    }

    func run(mode: String = "") async {
        let scripted: Retrier.Send = { try await self.answer($0) }
        let configuration = URLSessionConfiguration.ephemeral
        configuration.httpAdditionalHeaders = play.calls[0].apiKey.map { ["X-Api-Key": $0] }
        let session = mode == "own-session" ? URLSession(configuration: configuration) : nil
        let send =
            if time != nil { scripted }
            else if play.followRedirects { Retrier.sending(with: session) }
            else { Retrier.sending(with: session, followRedirects: false) }
        let retrier = Retrier(policy: policy, send: send, clock: clock, random: { self.draw() }, log: { self.log($0) })
        note(Event(type: "name", name: retrier.policy.name))
        let startMs = clock.nowMs()
        @discardableResult
        func at(_ ms: Double, _ action: @escaping @Sendable () async -> Void) -> Task<Void, Never> {
            Task(executorPreference: time) { [clock] in
                try? await clock.sleepUntil(startMs + ms)
                await action()
            }
        }
        for step in play.steps {
            at(step.atMs) {
                switch step.value {
                case .flag(let flag): await step.hook == "online" ? retrier.setOnline(flag) : retrier.setForeground(flag)
                case .policy(let next): await retrier.setPolicy(next)
                }
            }
        }
        let calls = play.calls.enumerated().map { index, script in
            let task = at(script.startMs) { await self.call(index, with: retrier, keyInSession: session != nil) }
            if let cancelAtMs = script.cancelAtMs { at(cancelAtMs) { task.cancel() } }
            return task
        }
        for call in calls { await call.value }
        if time != nil { await at(play.endMs) { _ = await retrier.breakerState }.value }
    }
}

func playScripted(_ each: Case) throws -> [Event] {
    let time = VirtualTime()
    let play = try Play(each, on: time)
    Task(executorPreference: time) { await play.run() }
    time.run()
    return play.events.withLock { $0 }
}

func playOnTheWire(_ cases: [Case], mode: String) async throws -> [[Event]] {
    let plays = try cases.map { try Play($0, on: nil) }
    for timed in [false, true] {
        let group = zip(cases, plays).filter { $0.0.timed == timed }.map { $0.1 }
        for task in group.map({ play in Task { await play.run(mode: mode) } }) { await task.value }
    }
    return plays.map { play in play.events.withLock { $0 } }
}

func load(_ file: PolicyFile) throws -> Event {
    do {
        let policy = try RetryPolicy.fromJson(file.content)
        let wanted = try file.literal.map { policies[$0] } ?? file.inFull.map { try RetryPolicy.fromJson($0) }
        return Event(type: "loaded", same: policy == wanted)
    } catch let refusal as RetryPolicyError {
        return Event(type: "refused", field: refusal.field, message: refusal.localizedDescription)
    }
}

func classify(_ thrown: ThrownError) async throws -> Event {
    let retrier = Retrier(policy: try .fromJson(#"{"retry": {"maxRetries": 0}}"#), send: { _ in
        let details = thrown.streamCode.map { ["_kCFStreamErrorCodeKey": $0] } ?? [:]
        switch thrown.domain {
        case "URLError": throw URLError(URLError.Code(rawValue: thrown.code)!, userInfo: details)
        case "POSIXError": throw POSIXError(POSIXErrorCode(rawValue: Int32(thrown.code))!)
        default: throw NSError(domain: thrown.domain, code: thrown.code)
        }
    })
    do {
        _ = try await retrier.data(for: URLRequest(url: URL(string: "http://127.0.0.1/")!))
        return Event(type: "answered")
    } catch let error as RetryError {
        return Event(type: "attempt", error: error.failure.map { "\($0.kind)" }, sent: error.failure?.sent)
    } catch {
        return Event(type: "passed on")
    }
}

@main
struct Driver {
    static func input<Item: Decodable>() throws -> [Item] {
        let decoder = JSONDecoder()
        decoder.keyDecodingStrategy = .convertFromSnakeCase
        return try decoder.decode([Item].self, from: FileHandle.standardInput.readDataToEndOfFile())
    }

    static func output(_ results: some Encodable) throws {
        let encoder = JSONEncoder()
        encoder.keyEncodingStrategy = .convertToSnakeCase
        FileHandle.standardOutput.write(try encoder.encode(results))
    }

    static func main() async throws {
        let arguments = CommandLine.arguments
        switch arguments[1] {
        case "scripted": try output(input().map(playScripted))
        case "wire": try output(await playOnTheWire(input(), mode: arguments[2]))
        case "load": try output(input().map(load))
        case "classify":
            var events: [Event] = []
            for thrown: ThrownError in try input() { events.append(try await classify(thrown)) }
            try output(events)
        default:
            let base = arguments[5].hasPrefix("/") ? ProcessInfo.processInfo.environment["RETRYLAB_URL"] ?? "" : ""
            let one = Case(
                policy: try String(contentsOfFile: arguments[3], encoding: .utf8),
                draws: (0...100).map { _ in .random(in: 0..<1) },
                calls: [.init(method: arguments[4], url: base + arguments[5])]
            )
            try output(await playOnTheWire([one], mode: arguments[2]))
        }
    }
}
